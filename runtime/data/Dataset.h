//===- Dataset.h - Examples as they are trained ---------------------------===//

#ifndef FTC_RUNTIME_DATA_DATASET_H
#define FTC_RUNTIME_DATA_DATASET_H

#include "runtime/tokenizer/Tokenizer.h"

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

/// What happened to a file's rows on their way to being examples.
struct DataCounts {
  /// Cut to `max_length`, and kept.
  size_t truncated = 0;
  /// Dropped by `overflow = drop`.
  size_t droppedTooLong = 0;
  /// Dropped because no trained token was left.
  size_t droppedUntrained = 0;
  /// Bad rows passed over by `on_error = skip`.
  size_t skipped = 0;
  /// Kept, with a special token typed in a field.
  size_t withSpecialTokens = 0;
  /// Kept, though the prompt repeats the start token that the tokenizer adds.
  size_t withDoubledStart = 0;
};

/// Examples end to end, at five bytes a token.
class Dataset {
public:
  void add(const Example &example);

  size_t size() const { return entries.size(); }
  Example operator[](size_t index) const;

  /// Of the whole set, or of some of its examples.
  Totals totals() const;
  Totals totals(std::span<const size_t> indices) const;

  /// Changes with any id, flag or weight, or their order, and nothing else.
  std::string hash() const;

  /// One line: `90 examples, 8000 tokens (5000 trained); 2 truncated`.
  std::string summary() const;

  /// The file that the rows came from.
  std::filesystem::path path;
  DataCounts counts;

private:
  struct Entry {
    size_t start, tokens, line;
    double weight;
  };

  std::vector<TokenId> ids;
  std::vector<uint8_t> trained;
  std::vector<Entry> entries;
};

} // namespace ftc

#endif // FTC_RUNTIME_DATA_DATASET_H
