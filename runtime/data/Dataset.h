//===- Dataset.h - Examples as they are trained ---------------------------===//

#ifndef FTC_RUNTIME_DATA_DATASET_H
#define FTC_RUNTIME_DATA_DATASET_H

#include "runtime/tokenizer/Tokenizer.h"

#include <map>

namespace ftc {

/// A view of one example.
struct Example {
  std::span<const TokenId> ids;
  /// Per id, 1 if the model learns to predict it. Never the first, which
  /// nothing precedes.
  std::span<const uint8_t> trained;
  double weight = 1;
  /// Where its row starts in the data file.
  size_t line = 0;
  /// A preference pair is one example. `ids[0, fork)` is the prompt and the
  /// chosen answer; the rejected sequence is `ids[0, shared)`, then
  /// `ids[fork, end)`. Both are 0 in any other example.
  size_t shared = 0, fork = 0;

  size_t tokens() const { return ids.size(); }

  /// The number of trained ids.
  size_t rows() const;
};

/// The `total/*` inputs of docs/abi.md.
struct Totals {
  size_t tokens = 0;
  size_t rows = 0;
  size_t examples = 0;
};

/// From what happened to rows, such as "truncated", to how many of them.
using DataCounts = std::map<std::string, size_t, std::less<>>;

/// Examples end to end, at five bytes a token.
class Dataset {
public:
  void add(const Example &example);

  size_t size() const { return entries.size(); }
  Example operator[](size_t index) const;

  /// The file that an example came from, and that with its line: `a.csv:7`.
  std::filesystem::path fileOf(size_t index) const { return path; }
  std::string placeOf(size_t index) const;

  /// Of the whole set, or of some of its examples.
  Totals totals() const;
  Totals totals(std::span<const size_t> indices) const;

  /// Changes with any id, flag, fork or weight, or their order, and nothing
  /// else.
  std::string hash() const;

  /// One line: `90 examples, 8000 tokens (5000 trained); 2 truncated`.
  std::string summary() const;

  /// The file that the rows came from.
  std::filesystem::path path;
  DataCounts counts;

private:
  struct Entry {
    size_t start, tokens, line, shared, fork;
    double weight;
  };

  std::vector<TokenId> ids;
  std::vector<uint8_t> trained;
  std::vector<Entry> entries;
};

} // namespace ftc

#endif // FTC_RUNTIME_DATA_DATASET_H
