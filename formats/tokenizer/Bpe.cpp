//===- Bpe.cpp - Byte-pair encoding of one word ---------------------------===//

#include "formats/tokenizer/Bpe.h"

#include "support/Unicode.h"

#include <atomic>
#include <queue>

namespace ftc {

static uint64_t pairKey(TokenId left, TokenId right) {
  return static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right);
}

static void rejectUnimplementedOptions(const Component &model) {
  if (model["type"] && model.type() != "BPE")
    model.rejectType("BPE");
  if (Component dropout = model["dropout"]; dropout && dropout.json() != 0)
    dropout.reject("BPE dropout isn't implemented; set it to null");
  for (const char *key : {"continuing_subword_prefix", "end_of_word_suffix"})
    if (model[key] && !model[key].text().empty())
      model[key].reject("isn't implemented");
}

Bpe::Bpe(const Component &model, const Component &vocabulary)
    : fusesUnknown(model["fuse_unk"].flag(false)),
      hasByteFallback(model["byte_fallback"].flag(false)),
      prefersWholeWords(model["ignore_merges"].flag(false)) {
  static std::atomic<uint64_t> lastSerial;
  serial = ++lastSerial;
  rejectUnimplementedOptions(model);
  if (!vocabulary.json().is_object() || vocabulary.json().empty())
    vocabulary.reject("expected an object that maps each token to its id");
  tokens.reserve(vocabulary.json().size());
  merges.reserve(vocabulary.json().size());
  for (const auto &[token, id] : vocabulary.json().items())
    tokens[token] =
        isTokenId(id) ? id.get<TokenId>() : vocabulary[token].count();
  if (Component name = model["unk_token"]) {
    unknown = find(name.text());
    if (!unknown)
      name.reject(fmt::format("'{}' is not in the vocabulary", name.text()));
  }
}

std::optional<TokenId> Bpe::find(const std::string &token) const {
  auto found = tokens.find(token);
  return found == tokens.end() ? std::nullopt : std::optional(found->second);
}

bool Bpe::addMerge(const std::string &left, const std::string &right) {
  auto leftId = find(left), rightId = find(right), result = find(left + right);
  if (!leftId || !rightId || !result)
    return false;
  merges[pairKey(*leftId, *rightId)] = {nextRank++, *result};
  return true;
}

const Bpe::Merge *Bpe::findMerge(TokenId left, TokenId right) const {
  auto found = merges.find(pairKey(left, right));
  return found == merges.end() ? nullptr : &found->second;
}

/// Appends a token such as `<0xE2>` for every byte, or else nothing.
bool Bpe::appendFallbackBytes(std::string_view character,
                              std::vector<TokenId> &ids) const {
  size_t before = ids.size();
  for (uint8_t byte : character) {
    std::optional<TokenId> id = find(fmt::format("<0x{:02X}>", byte));
    if (!id) {
      ids.resize(before);
      return false;
    }
    ids.push_back(*id);
  }
  return true;
}

/// As in `tokenizers`, a character with no token of any kind is left out.
std::vector<TokenId> Bpe::splitIntoCharacters(std::string_view word) const {
  std::vector<TokenId> ids;
  bool owesUnknown = false;
  auto settleUnknown = [&] {
    if (std::exchange(owesUnknown, false) && unknown)
      ids.push_back(*unknown);
  };
  while (!word.empty()) {
    std::string character(firstCharacter(word));
    word.remove_prefix(character.size());
    if (std::optional<TokenId> id = find(character)) {
      settleUnknown();
      ids.push_back(*id);
    } else if (!hasByteFallback || !appendFallbackBytes(character, ids)) {
      if (!fusesUnknown)
        settleUnknown();
      owesUnknown = true;
    }
  }
  settleUnknown();
  return ids;
}

/// Merges the best pair, leftmost first, until none is left. The ids form a
/// linked list, and a heap holds the pairs, some of them out of date.
void Bpe::applyMerges(std::vector<TokenId> &ids) const {
  constexpr TokenId absorbed = -1;
  const size_t end = ids.size();
  std::vector<size_t> next(end), previous(end);
  using Candidate = std::pair<uint32_t, size_t>; // Rank and left position.
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> heap;

  auto mergeAt = [&](size_t left) -> const Merge * {
    if (left >= end || ids[left] == absorbed || next[left] == end)
      return nullptr;
    return findMerge(ids[left], ids[next[left]]);
  };
  auto consider = [&](size_t left) {
    if (const Merge *merge = mergeAt(left))
      heap.emplace(merge->rank, left);
  };
  for (size_t i = 0; i < end; ++i) {
    previous[i] = i == 0 ? end : i - 1;
    next[i] = i + 1;
    consider(i);
  }

  while (!heap.empty()) {
    auto [rank, left] = heap.top();
    heap.pop();
    const Merge *merge = mergeAt(left);
    if (!merge || merge->rank != rank)
      continue;
    ids[left] = merge->result;
    ids[next[left]] = absorbed;
    next[left] = next[next[left]];
    if (next[left] != end)
      previous[next[left]] = left;
    consider(previous[left]);
    consider(left);
  }
  std::erase(ids, absorbed);
}

void Bpe::encode(const std::string &word, std::vector<TokenId> &ids) const {
  constexpr size_t maxCachedWords = 1 << 16, maxCachedBytes = 64;
  thread_local std::unordered_map<std::string, std::vector<TokenId>> cache;
  thread_local uint64_t cachedSerial = 0;
  if (std::exchange(cachedSerial, serial) != serial)
    cache.clear();
  if (std::optional<TokenId> id = prefersWholeWords ? find(word) : std::nullopt)
    return ids.push_back(*id);
  if (auto cached = cache.find(word); cached != cache.end()) {
    ids.insert(ids.end(), cached->second.begin(), cached->second.end());
    return;
  }
  std::vector<TokenId> wordIds = splitIntoCharacters(word);
  applyMerges(wordIds);
  ids.insert(ids.end(), wordIds.begin(), wordIds.end());
  if (word.size() <= maxCachedBytes && cache.size() < maxCachedWords)
    cache.emplace(word, std::move(wordIds));
}

} // namespace ftc
