//===- Prompts.h - A trainer's `generate` command -------------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_GENERATION_PROMPTS_H
#define FTC_RUNTIME_TASKS_TEXT_GENERATION_PROMPTS_H

#include "runtime/tasks/text/generation/Generator.h"
#include "runtime/trainer/session/PromptOptions.h"

namespace ftc {

/// Continues each prompt, and prints the answers in order. `encode` is given a
/// prompt and its number, from 1.
void answerPrompts(
    Device &device, const Generator &generator,
    const std::function<TokenIds(const std::string &, size_t)> &encode,
    const PromptOptions &options);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_GENERATION_PROMPTS_H
