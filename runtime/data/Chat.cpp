//===- Chat.cpp - Rows that are conversations -----------------------------===//

#include "runtime/data/Chat.h"

#include "runtime/data/StopIds.h"
#include "support/Error.h"
#include "support/settings/Settings.h"

namespace ftc {

ChatEncoder::ChatEncoder(const Settings &settings, const Tokenizer &tokenizer,
                         Columns columns)
    : settings(settings), tokenizer(tokenizer), columns(std::move(columns)),
      chatTemplate(settings, tokenizer),
      stopIds(readStopIds(settings, tokenizer)),
      replyFinder(chatTemplate, tokenizer, stopIds),
      trainsEnds(settings.getBool("data.append_eos")) {
  std::vector<TokenId> ids =
      tokenizer.encode(MarkedText{replyFinder.getEndOfTurn()}).ids;
  if (ids.size() != 1 || !tokenizer.isSpecial(ids[0]))
    return;
  endOfTurnId = ids[0];
  if (!std::ranges::count(stopIds, ids[0]))
    stopIds.push_back(ids[0]);
}

MarkedTokens ChatEncoder::tokenize(const jinja::Text &text,
                                   std::vector<ByteRange> trained) const {
  MarkedText marked{.text = text.bytes(), .marked = std::move(trained)};
  for (const jinja::Text::Run &run : text.runs())
    if (run.origin.source != 0)
      marked.literal.push_back({run.begin, run.end});
  return tokenizer.encode(marked);
}

Conversation ChatEncoder::readConversation(const Row &row) const {
  std::string column = columns.choose(row, "data.messages");
  std::string response = columns.choose(row, "data.response");
  if (row.has(column) || !row.hasColumn(response))
    return completeConversation(row, columns,
                                readMessages(row, column, "data.messages", ""));
  Conversation conversation =
      completeConversation(row, columns, readPromptMessages(row, columns));
  // Alpaca's history is trained, and a prompt of messages is not.
  if (!row.has("history"))
    conversation.firstTrained = conversation.messages.size();
  for (Json &message :
       readMessages(row, response, "data.response", "assistant"))
    conversation.messages.push_back(std::move(message));
  return conversation;
}

EncodedRow ChatEncoder::encode(const Row &row,
                               const Conversation &conversation) const {
  jinja::Text text;
  Replies replies;
  try {
    text =
        chatTemplate.render(conversation, conversation.messages.size(), false);
    replies = replyFinder.find(conversation, text, trainsEnds);
  } catch (const InputError &error) {
    row.reject(error.what());
  }
  MarkedTokens tokens = tokenize(text, std::move(replies.ranges));
  EncodedRow result{.ids = std::move(tokens.ids),
                    .trained = std::move(tokens.marked),
                    .prompt = conversation.findPrompt()};
  if (replies.isLastOpen && trainsEnds && tokenizer.eosId()) {
    result.ids.push_back(*tokenizer.eosId());
    result.trained.push_back(true);
  }
  if (!result.trained.empty())
    result.trained[0] = false;
  if (tokens.keptSpecialAsText)
    result.notes.emplace_back("with a special token kept as text");
  if (replies.isIncomplete)
    result.notes.emplace_back("with a part that the template leaves out");
  if (!endOfTurnId && !replyFinder.getEndOfTurn().empty())
    result.notes.emplace_back("with turns that end in no special token");
  return result;
}

EncodedRow ChatEncoder::encode(const Row &row) const {
  Conversation conversation = readConversation(row);
  double weight = columns.readWeight(row);
  if (conversation.messages.empty())
    return EncodedRow::dropped("dropped as empty");
  EncodedRow result = encode(row, conversation);
  if (std::ranges::none_of(conversation.messages, [](const Json &message) {
        return message["role"] == "assistant";
      }))
    return EncodedRow::dropped("dropped with no assistant message");
  result.weight = weight;
  return result;
}

std::vector<TokenId> ChatEncoder::encodePrompt(std::string_view text) const {
  if (size_t bad = findInvalidUtf8(text); bad != text.npos)
    refuse("the prompt is not valid UTF-8 at byte {}", bad + 1);
  Conversation conversation;
  conversation.messages.push_back(makeMessage("user", text));
  return tokenize(chatTemplate.render(conversation, 1, true), {}).ids;
}

Json ChatEncoder::identify() const {
  Json identity = chatTemplate.identify();
  identity["stop_ids"] = stopIds;
  return {{"data.chat_template", identity}};
}

std::map<std::string, std::string> ChatEncoder::getExportedFiles() const {
  std::map<std::string, std::string> files = chatTemplate.getExportedFiles();
  // Other programs must stop where the model has learned to.
  Json config = readGenerationConfig(settings);
  std::vector<TokenId> known = listStopIds(config);
  if (known.empty() && tokenizer.eosId())
    known.push_back(*tokenizer.eosId());
  if (endOfTurnId && !std::ranges::count(known, *endOfTurnId)) {
    config["eos_token_id"] = stopIds;
    files["generation_config.json"] = config.dump(2) + "\n";
  }
  return files;
}

} // namespace ftc
