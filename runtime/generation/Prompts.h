//===- Prompts.h - A trainer's `generate` command -------------------------===//

#ifndef FTC_RUNTIME_GENERATION_PROMPTS_H
#define FTC_RUNTIME_GENERATION_PROMPTS_H

#include "runtime/generation/Generator.h"

namespace ftc {

/// Continues each prompt, or with none each line of standard input, and prints
/// the answers in order.
void answerPrompts(Device &device, const Generator &generator,
                   const std::function<TokenIds(std::string_view)> &encode,
                   std::vector<std::string> prompts, bool asJson);

} // namespace ftc

#endif // FTC_RUNTIME_GENERATION_PROMPTS_H
