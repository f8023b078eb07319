//===- Prompting.h - Whether a model is prompted through its template -----===//

#ifndef FTC_RUNTIME_TASKS_TEXT_PROMPTING_H
#define FTC_RUNTIME_TASKS_TEXT_PROMPTING_H

#include "formats/tokenizer/Tokenizer.h"

namespace ftc {

/// A model that was trained on plain prompts still exports its base's chat
/// template. This file tells the next stage of training to leave that unused.
constexpr const char *promptingFile = "prompting.json";

bool isPromptedPlainly(const Tokenizer &tokenizer);

/// Puts that file among an export's if it is needed, and else takes it out.
void recordPrompting(bool usesTemplate,
                     std::map<std::string, std::string> &files);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_PROMPTING_H
