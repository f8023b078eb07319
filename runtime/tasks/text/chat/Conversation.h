//===- Conversation.h - Messages, from the layouts that people have -------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_CHAT_CONVERSATION_H
#define FTC_RUNTIME_TASKS_TEXT_CHAT_CONVERSATION_H

#include "runtime/tasks/text/Columns.h"

namespace ftc {

/// In the form that chat templates take.
struct Conversation {
  /// Objects with a `role`, and `content`, `tool_calls` or both.
  std::vector<Json> messages;
  /// A list that isn't empty, or null.
  Json tools;
  /// The row's own variables for the template.
  Json variables = Json::object();
  /// Messages before this one are context, whoever wrote them.
  size_t firstTrained = 0;
  /// Later messages that are context too.
  std::set<size_t> untrained;

  bool isTrained(size_t index) const;

  /// The text of the first message from the user.
  std::string findPrompt() const;
};

/// A column with a list of messages, with one, or with the text of one from
/// `role`. `key` is the setting that names it.
std::vector<Json> readMessages(const Row &row, const Columns &columns,
                               const std::string &column, std::string_view key,
                               std::string_view role);

/// The turns in Alpaca's column `history`.
std::vector<Json> readHistory(const Row &row);

/// Whether a column holds messages rather than text.
bool holdsMessages(const Row &row, const std::string &column);

/// The messages that come from the prompt's columns and Alpaca's `history`.
std::vector<Json> readPromptMessages(const Row &row, const Columns &columns);

/// Adds the row's system prompt, tools and variables to its messages.
Conversation completeConversation(const Row &row, const Columns &columns,
                                  std::vector<Json> messages);

/// Whether it has no text, reasoning or call.
bool saysNothing(const Json &message);

Json makeMessage(std::string_view role, std::string_view content);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_CHAT_CONVERSATION_H
