//===- AddedTokens.cpp - Tokens that are found before text is split -------===//

#include "runtime/tokenizer/AddedTokens.h"

#include "runtime/tokenizer/Unicode.h"

#include <algorithm>

namespace ftc {

void AddedTokenMatcher::add(AddedToken token) {
  if (token.content.empty())
    return;
  auto &bucket = tokens[static_cast<uint8_t>(token.content[0])];
  auto shorter = std::ranges::partition_point(bucket, [&](const auto &other) {
    return other.content.size() >= token.content.size();
  });
  bucket.insert(shorter, std::move(token));
}

const AddedToken *
AddedTokenMatcher::longestAtStart(std::string_view text) const {
  for (const AddedToken &token : tokens[static_cast<uint8_t>(text[0])])
    if (text.starts_with(token.content))
      return &token;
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
