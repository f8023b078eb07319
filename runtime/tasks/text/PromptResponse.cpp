//===- PromptResponse.cpp - Rows of a prompt and its response -------------===//

#include "runtime/tasks/text/PromptResponse.h"

#include "runtime/tasks/text/StopIds.h"
#include "runtime/tasks/text/chat/Conversation.h"
#include "support/settings/Settings.h"

namespace ftc {

PromptResponseEncoder::PromptResponseEncoder(const Settings &settings,
                                             Tokenizer tokenizer)
    : columns(settings), separator(settings.getString("data.separator")),
      settings(settings), tokenizer(tokenizer),
      fixedSpecialTokens(
          countSpecial(encodeStart(columns.getFixedText() + separator))) {
  if (!settings.getBool("data.append_eos"))
    return;
  eosId = tokenizer.eosId();
  if (!eosId)
    settings.reject("data.append_eos",
                    "data.append_eos needs an end token, and the tokenizer "
                    "names none; add eos_token to tokenizer_config.json, or "
                    "set it to false");
}

size_t PromptResponseEncoder::countSpecial(std::span<const TokenId> ids) const {
  return std::ranges::count_if(
      ids, [&](TokenId id) { return tokenizer.isSpecial(id); });
}

std::vector<TokenId>
PromptResponseEncoder::encodePrompt(std::string_view text,
                                    std::string_view system) const {
  return encodeStart(fmt::format(
      "{}{}{}{}", system, system.empty() ? "" : "\n\n", text, separator));
}

std::vector<TokenId>
PromptResponseEncoder::encodeStart(std::string_view text) const {
  std::vector<TokenId> ids = tokenizer.encode(text);
  const std::vector<TokenId> &leading = tokenizer.leadingIds();
  // A text that a chat template wrote has its start token already.
  if (columns.isFirstVersion ||
      std::ranges::mismatch(leading, ids).in1 != leading.end())
    ids.insert(ids.begin(), leading.begin(), leading.end());
  return ids;
}

std::vector<TokenId> PromptResponseEncoder::getStopIds() const {
  return readStopIds(settings, tokenizer);
}

EncodedRow PromptResponseEncoder::encode(std::string prompt,
                                         std::string_view joint,
                                         std::string_view response) const {
  std::string start = prompt + std::string(joint);
  EncodedRow result{.ids = encodeStart(start)};
  result.prompt = std::move(prompt);
  bool continues = !columns.isFirstVersion && !start.empty();
  std::vector<TokenId> &ids = result.ids,
                       answer = continues
                                    ? tokenizer.encodeContinuation(response)
                                    : tokenizer.encode(response);
  if (countSpecial(ids) + countSpecial(answer) > fixedSpecialTokens)
    result.notes.emplace_back("with a special token in the text");

  if (eosId && (answer.empty() || answer.back() != *eosId))
    answer.push_back(*eosId);
  result.trained.resize(ids.size(), false);
  ids.insert(ids.end(), answer.begin(), answer.end());
  result.trained.resize(ids.size(), true);
  if (!ids.empty())
    result.trained[0] = false;
  return result;
}

/// Alpaca's system prompt and history come first, each as a paragraph.
std::string PromptResponseEncoder::readWholePrompt(const Row &row) const {
  if (columns.isFirstVersion || !columns.readsInstruction(row))
    return columns.readPrompt(row);
  std::string prompt;
  if (row.has("system") && !isBlank(*row.find("system")))
    prompt = row.text("system", "") + "\n\n";
  for (const Json &message : readHistory(row))
    prompt += message["content"].get<std::string>() +
              (message["role"] == "user" ? separator : "\n\n");
  return prompt + columns.readPrompt(row);
}

EncodedRow PromptResponseEncoder::encode(const Row &row) const {
  std::string column = columns.choose(row, "data.response");
  if (!row.has(column) &&
      (row.holdsList("messages") || row.holdsList("conversations")))
    row.reject("the row is a conversation; write data chat { ... } for these");
  std::string prompt = readWholePrompt(row);
  EncodedRow result =
      encode(prompt, separator, row.text(column, "data.response"));
  result.weight = columns.readWeight(row);
  if (columns.isFirstVersion)
    return result;
  if (columns.readsInstruction(row) && row.wasRead("system"))
    result.system = row.text("system", "");
  if (isBlank(row.field(column, "data.response")))
    return EncodedRow::dropped(droppedAsEmpty);
  // With no separator either, the response is plain text.
  if (isBlank(prompt) && !separator.empty() && !columns.hasPromptTemplate())
    result.notes.emplace_back(withBlankPrompt);
  return result;
}

} // namespace ftc
