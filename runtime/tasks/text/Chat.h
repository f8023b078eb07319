//===- Chat.h - Rows that are conversations -------------------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_CHAT_H
#define FTC_RUNTIME_TASKS_TEXT_CHAT_H

#include "runtime/tasks/text/RowEncoder.h"
#include "runtime/tasks/text/UnusedParts.h"
#include "runtime/tasks/text/chat/LostParts.h"
#include "runtime/tasks/text/chat/Replies.h"

namespace ftc {

/// Trains the assistant's turns, as the chat template renders them.
class ChatEncoder final : public RowEncoder {
public:
  ChatEncoder(const Settings &settings, const Tokenizer &tokenizer,
              Columns columns);
  ChatEncoder(const Settings &settings, const Tokenizer &tokenizer)
      : ChatEncoder(settings, tokenizer, Columns(settings)) {}

  EncodedRow encode(const Row &row) const override;
  /// As one example. What the template refuses or loses makes `row` a bad row.
  EncodedRow encode(const Row &row, Conversation conversation) const;
  std::vector<TokenId> encodePrompt(std::string_view text,
                                    std::string_view system) const override;
  std::vector<TokenId> encodeRequest(const Row &row,
                                     std::string_view system) const override;
  bool usesChatTemplate() const override { return true; }
  std::vector<TokenId> getStopIds() const override { return stopIds; }
  Json identify() const override;
  std::map<std::string, std::string> getExportedFiles() const override;

private:
  struct Rendered {
    jinja::Text text;
    Replies replies;
    std::vector<LostPart> lost;
  };

  Conversation readConversation(const Row &row) const;
  void checkRoles(const Row &row, const Conversation &conversation) const;
  Rendered render(const Row &row, const Conversation &conversation) const;
  void restoreThought(const Conversation &conversation,
                      Rendered &rendered) const;
  EncodedRow finish(const Row &row, const Conversation &conversation,
                    Rendered rendered) const;
  std::vector<EncodedRow> encodeReplies(const Row &row,
                                        Conversation conversation) const;
  void checkLostParts(const Row &row, std::span<const LostPart> lost) const;
  void findReplyTokens();
  MarkedTokens tokenize(const Conversation &conversation,
                        const jinja::Text &text,
                        std::vector<ByteRange> trained) const;

  const Settings &settings;
  Tokenizer tokenizer;
  Columns columns;
  UnusedParts unusedParts;
  ChatTemplate chatTemplate;
  std::vector<TokenId> stopIds;
  ReplyFinder replyFinder;
  /// Unless the template ends a turn with plain text, or with nothing.
  std::optional<TokenId> endOfTurnId;
  /// The special tokens that are recognized in a reply.
  std::vector<std::string> replyTokens;
  bool trainsEnds;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_CHAT_H
