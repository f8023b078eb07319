//===- Spellings.h - Other tools' ways to write a message -----------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_CHAT_SPELLINGS_H
#define FTC_RUNTIME_TASKS_TEXT_CHAT_SPELLINGS_H

#include "support/Json.h"

namespace ftc {

/// Where a message keeps its reasoning, whatever its row or template calls it.
constexpr const char *reasoningField = "reasoning_content";

/// The names that rows and templates have for it.
constexpr std::array reasoningNames = {reasoningField, "thinking", "reasoning",
                                       "thought"};

/// The message with `role`, `content`, `tool_calls`, `weight` and
/// `reasoningField` in place of other tools' spellings of them. A field that it
/// doesn't know stays, to be accounted for once the template has run.
/// The results of calls among its parts become messages of their own.
std::vector<Json> respellMessage(Json message);

/// The functions of a tool in Anthropic's or Gemini's layout, or else none.
std::vector<Json> findForeignSchemas(Json tool);

/// The usual name of a role. Release a9cc758 knew only ShareGPT's others.
std::string respellRole(const std::string &role, bool isFirstVersion);
bool isUsualRole(std::string_view role);

/// Whether a field is about the message, such as an id or a time.
bool isMetadata(const Json &message, std::string_view field);

/// Text that spells an object or a list, parsed. Anything else, as it is.
Json parseIfJson(const Json &value);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_CHAT_SPELLINGS_H
