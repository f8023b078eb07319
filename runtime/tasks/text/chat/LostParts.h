//===- LostParts.h - What a template leaves out of a conversation ---------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_CHAT_LOSTPARTS_H
#define FTC_RUNTIME_TASKS_TEXT_CHAT_LOSTPARTS_H

#include "runtime/tasks/text/chat/ChatTemplate.h"

namespace ftc {

struct LostPart {
  /// None for the tools, which belong to the whole conversation.
  std::optional<size_t> message;
  std::string field;
  /// Whether it is the reasoning or another piece of a turn that is only
  /// context. A template leaves that out of the prompts that it makes, too.
  bool isTrimmedContext = false;
};

/// Every field and call in `conversation` that has something to say, and that
/// `text` lacks in whole or in part.
std::vector<LostPart> findLostParts(const ChatTemplate &chatTemplate,
                                    const Conversation &conversation,
                                    const jinja::Text &text);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_CHAT_LOSTPARTS_H
