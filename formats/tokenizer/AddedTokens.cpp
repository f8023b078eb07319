//===- AddedTokens.cpp - Tokens that are found before text is split -------===//

#include "formats/tokenizer/AddedTokens.h"

#include "support/Unicode.h"

namespace ftc {

void AddedTokenMatcher::add(AddedToken token) {
  if (token.content.empty())
    return;
  std::string content = token.content;
  lengths[static_cast<uint8_t>(content[0])].insert(content.size());
  tokens.emplace(std::move(content), std::move(token));
}

const AddedToken *
AddedTokenMatcher::longestAtStart(std::string_view text) const {
  for (size_t length : lengths[static_cast<uint8_t>(text[0])])
    if (auto found = tokens.find(text.substr(0, length)); found != tokens.end())
      return &found->second;
  return nullptr;
}

std::vector<Segment>
AddedTokenMatcher::split(std::string_view text,
                         const StaysText &staysText) const {
  std::vector<Segment> segments;
  size_t consumed = 0;
  auto addTextUpTo = [&](size_t end) {
    if (consumed < end)
      segments.push_back({text.substr(consumed, end - consumed)});
  };
  for (size_t position = 0; position < text.size();) {
    const AddedToken *token = longestAtStart(text.substr(position));
    std::string_view before = text.substr(0, position);
    position += token ? token->content.size() : 1;
    std::string_view found =
        text.substr(before.size(), position - before.size());
    if (!token || (token->special && staysText(found)))
      continue;
    std::string_view after = text.substr(position);
    if (token->singleWord && (isWordCharacter(lastCharacter(before)) ||
                              isWordCharacter(firstCharacter(after))))
      continue;
    addTextUpTo((token->stripsLeft ? stripRight(before) : before).size());
    segments.push_back({found, token->id});
    consumed =
        text.size() - (token->stripsRight ? stripLeft(after) : after).size();
  }
  addTextUpTo(text.size());
  return segments;
}

} // namespace ftc
