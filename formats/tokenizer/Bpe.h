//===- Bpe.h - Byte-pair encoding of one word -----------------------------===//

#ifndef FTC_FORMATS_TOKENIZER_BPE_H
#define FTC_FORMATS_TOKENIZER_BPE_H

#include "formats/tokenizer/Component.h"
#include "formats/tokenizer/Tokenizer.h"

#include <unordered_map>

namespace ftc {

/// Far above any real vocabulary, and low enough for a table indexed by id.
constexpr TokenId maxTokenId = (1 << 22) - 1;

inline bool isTokenId(const SortedJson &value) {
  return value.is_number_integer() && value >= 0 && value <= maxTokenId;
}

class Bpe {
public:
  /// Takes the options of tokenizer.json's `model`, and no merges yet.
  Bpe(const Component &model, const Component &vocabulary);

  /// Adds the merge of next lower priority. Returns false if the vocabulary
  /// lacks either token or their join.
  bool addMerge(const std::string &left, const std::string &right);

  /// Appends a word's ids, in O(n log n) of its length.
  void encode(const std::string &word, std::vector<TokenId> &ids) const;

  std::optional<TokenId> find(const std::string &token) const;
  const std::unordered_map<std::string, TokenId> &vocabulary() const {
    return tokens;
  }

private:
  struct Merge {
    uint32_t rank;
    TokenId result;
  };

  const Merge *findMerge(TokenId left, TokenId right) const;
  bool appendFallbackBytes(std::string_view character,
                           std::vector<TokenId> &ids) const;
  std::vector<TokenId> splitIntoCharacters(std::string_view word) const;
  void applyMerges(std::vector<TokenId> &ids) const;

  std::unordered_map<std::string, TokenId> tokens;
  std::unordered_map<uint64_t, Merge> merges;
  uint32_t nextRank = 0;
  std::optional<TokenId> unknown;
  bool fusesUnknown, hasByteFallback, prefersWholeWords;
  /// Tells a thread whether the words that it has cached are this model's.
  uint64_t serial;
};

} // namespace ftc

#endif // FTC_FORMATS_TOKENIZER_BPE_H
