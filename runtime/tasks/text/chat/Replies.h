//===- Replies.h - What the assistant writes in a rendered conversation ---===//
//
// A reply is found from where its bytes came from, never by searching for a
// marker, and always in the one text that is trained. It starts where the
// generation prompt would have left off, and ends with the end of its turn.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_CHAT_REPLIES_H
#define FTC_RUNTIME_TASKS_TEXT_CHAT_REPLIES_H

#include "runtime/tasks/text/chat/ChatTemplate.h"

namespace ftc {

struct Replies {
  std::vector<ByteRange> ranges;
  /// Whether the last is followed by nothing that ends a turn.
  bool isLastOpen = false;
};

class ReplyFinder {
public:
  /// Learns how the template opens and ends a turn, from two short
  /// conversations. `stopIds` are those that the model's files name.
  ReplyFinder(const ChatTemplate &chatTemplate, const Tokenizer &tokenizer,
              std::span<const TokenId> stopIds, bool isFirstVersion);

  /// The trained replies in `text`, which is all of `conversation` rendered.
  Replies find(const Conversation &conversation, const jinja::Text &text,
               bool withEnds) const;

  /// Such as `<|im_end|>`. Empty if the template writes nothing of the kind.
  const std::string &getEndOfTurn() const { return endOfTurn; }

  /// A short conversation, which shows what stands around any turn.
  const std::string &getFrame() const { return frame; }

private:
  class Rendering;

  void learnOpening(const Conversation &probe, std::string_view asLast,
                    std::string_view asEarlier);
  void learnEnding(const Tokenizer &tokenizer, std::string_view asLast,
                   std::string_view asEarlier);
  size_t findStart(const Conversation &conversation, size_t index,
                   const Rendering &rendering, size_t run) const;
  std::optional<ByteRange> findEnder(const Rendering &rendering,
                                     ByteRange range) const;
  void addMarked(const Conversation &conversation, const Rendering &rendering,
                 bool withEnds, Replies &replies) const;
  void addUnmarked(const Conversation &conversation, size_t index,
                   const Rendering &rendering, bool withEnds,
                   Replies &replies) const;

  const ChatTemplate &chatTemplate;
  bool isFirstVersion;
  /// What follows a user's text when the assistant is to answer.
  std::optional<std::string> opening;
  /// The header of a template that has no generation prompt.
  std::string impliedHeader;
  /// How much of the opening's end a turn may lack, such as a `<think>`.
  size_t optionalBytes = 0;
  std::string endOfTurn, frame;
  /// That, and whatever else stops the model.
  std::vector<std::string> enders;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_CHAT_REPLIES_H
