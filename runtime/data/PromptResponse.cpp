//===- PromptResponse.cpp - Rows of a prompt and its response -------------===//

#include "runtime/data/PromptResponse.h"

#include "support/settings/Settings.h"

#include <iostream>

namespace ftc {

using TemplateParts = std::vector<PromptResponseEncoder::TemplatePart>;

constexpr std::string_view templateKey = "data.prompt_template";

/// As in Python's `format`, `{name}` is a column, and `{{` and `}}` are braces.
static TemplateParts parsePromptTemplate(const Settings &settings) {
  std::string pattern = settings.getString(templateKey);
  TemplateParts parts(1);
  for (std::string_view rest = pattern; !rest.empty();) {
    bool isBrace = rest[0] == '{' || rest[0] == '}';
    if (!isBrace || rest.starts_with("{{") || rest.starts_with("}}")) {
      parts.back().text += rest[0];
      rest.remove_prefix(isBrace ? 2 : 1);
      continue;
    }
    size_t end = rest.find_first_of("{}", 1);
    if (rest[0] == '}' || end == rest.npos || end == 1 || rest[end] == '{')
      settings.reject(
          templateKey,
          "data.prompt_template has a brace that is not around a column's "
          "name; write {{ or }} for a plain one");
    parts.back().column = rest.substr(1, end - 1);
    parts.emplace_back();
    rest.remove_prefix(end + 1);
  }
  if (parts.size() == 1)
    settings.reject(
        templateKey,
        "data.prompt_template names no column, so every prompt would be "
        "the same; write one as {question}");
  return parts;
}

static TemplateParts promptPartsOf(const Settings &settings) {
  std::string column = settings.getString("data.prompt");
  if (!settings.hasValue(templateKey))
    return {{"", column}};
  TemplateParts parts = parsePromptTemplate(settings);
  if (settings.isSetByUser("data.prompt") &&
      !std::ranges::count(parts, column, &TemplateParts::value_type::column))
    std::cerr << std::format(
        "note: {} has no {{{}}}, so data.prompt is unused\n", templateKey,
        column);
  return parts;
}

PromptResponseEncoder::PromptResponseEncoder(const Settings &settings,
                                             Tokenizer tokenizer)
    : tokenizer(tokenizer), promptParts(promptPartsOf(settings)),
      promptKey(settings.hasValue(templateKey) ? templateKey : "data.prompt"),
      separator(settings.getString("data.separator")),
      responseColumn(settings.getString("data.response")),
      weightColumn(settings.findString("data.weight")) {
  if (settings.getString("data.prompt").empty())
    settings.reject("data.prompt", "data.prompt must name a column");
  if (settings.getBool("data.append_eos")) {
    eosId = tokenizer.eosId();
    if (!eosId)
      settings.reject("data.append_eos",
                      "data.append_eos needs an end token, and the tokenizer "
                      "names none; add "
                      "eos_token to tokenizer_config.json, or set it to false");
  }
  std::string fixed;
  for (const TemplatePart &part : promptParts)
    fixed += part.text + (part.column.empty() ? "" : " ");
  fixedSpecialTokens = countSpecial(tokenizer.encode(fixed + separator));
}

size_t PromptResponseEncoder::countSpecial(std::span<const TokenId> ids) const {
  return std::ranges::count_if(
      ids, [&](TokenId id) { return tokenizer.isSpecial(id); });
}

EncodedRow PromptResponseEncoder::encode(const Row &row) const {
  EncodedRow result;
  for (const TemplatePart &part : promptParts) {
    result.prompt += part.text;
    if (!part.column.empty())
      result.prompt += row.text(part.column, promptKey);
  }
  std::vector<TokenId> prompt = tokenizer.encode(result.prompt + separator);
  std::vector<TokenId> response =
      tokenizer.encode(row.text(responseColumn, "data.response"));
  if (weightColumn)
    result.weight = row.weight(*weightColumn);

  const std::vector<TokenId> &leading = tokenizer.leadingIds();
  if (countSpecial(prompt) + countSpecial(response) > fixedSpecialTokens)
    result.notes.emplace_back("with a special token in the text");
  if (!leading.empty() && !prompt.empty() && leading[0] == prompt[0])
    result.notes.emplace_back("with the start token twice");

  auto append = [&](std::span<const TokenId> ids, bool trained) {
    result.ids.insert(result.ids.end(), ids.begin(), ids.end());
    result.trained.resize(result.ids.size(), trained);
  };
  append(leading, false);
  append(prompt, false);
  append(response, true);
  if (eosId)
    append({&*eosId, 1}, true);
  if (!result.trained.empty())
    result.trained[0] = false;
  return result;
}

} // namespace ftc
