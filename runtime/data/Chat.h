//===- Chat.h - Rows that are conversations -------------------------------===//

#ifndef FTC_RUNTIME_DATA_CHAT_H
#define FTC_RUNTIME_DATA_CHAT_H

#include "runtime/data/RowEncoder.h"
#include "runtime/data/chat/Replies.h"

namespace ftc {

/// Trains the assistant's turns, as the chat template renders them.
class ChatEncoder final : public RowEncoder {
public:
  ChatEncoder(const Settings &settings, const Tokenizer &tokenizer,
              Columns columns);

  EncodedRow encode(const Row &row) const override;
  /// What the template refuses makes `row` a bad row.
  EncodedRow encode(const Row &row, const Conversation &conversation) const;
  std::vector<TokenId> encodePrompt(std::string_view text) const override;
  std::vector<TokenId> getStopIds() const override { return stopIds; }
  Json identify() const override;
  std::map<std::string, std::string> getExportedFiles() const override;

private:
  Conversation readConversation(const Row &row) const;
  MarkedTokens tokenize(const jinja::Text &text,
                        std::vector<ByteRange> trained) const;

  const Settings &settings;
  Tokenizer tokenizer;
  Columns columns;
  ChatTemplate chatTemplate;
  std::vector<TokenId> stopIds;
  ReplyFinder replyFinder;
  /// Unless the template ends a turn with plain text, or with nothing.
  std::optional<TokenId> endOfTurnId;
  bool trainsEnds;
};

} // namespace ftc

#endif // FTC_RUNTIME_DATA_CHAT_H
