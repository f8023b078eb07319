//===- ExampleLoader.h - From files to checked examples -------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_EXAMPLELOADER_H
#define FTC_RUNTIME_TASKS_TEXT_EXAMPLELOADER_H

#include "formats/tables/RowReader.h"
#include "runtime/tasks/ScratchMemory.h"
#include "runtime/tasks/text/Dataset.h"
#include "runtime/tasks/text/RowEncoder.h"
#include "runtime/tasks/text/UnusedParts.h"
#include "support/Regex.h"

namespace ftc {

constexpr std::string_view skippedAsBad = "skipped as bad";

/// Encodes rows in parallel, and applies the settings that all kinds of text
/// share. The examples and the first error are those of a single worker.
class ExampleLoader {
public:
  /// `limits` is the recipe document's field of that name.
  ExampleLoader(const Settings &settings, const Json &limits,
                const RowEncoder &encoder,
                std::optional<uint64_t> plannedBytes);

  /// The first `limit` examples.
  Dataset read(const std::vector<DataFile> &files, size_t limit) const;

  /// The limits that it applies, whether set or taken from the model.
  Json identify() const;
  size_t getMaxLength() const { return maxLength; }

private:
  struct Outcome;
  struct Batch;
  class BatchReader;

  Outcome encode(const RowText &text, const std::string &file) const;
  uint64_t groupOf(const Row &row, std::string_view prompt) const;
  void fit(EncodedRow &encoded, const Row &row) const;
  void record(Outcome &outcome, size_t file, size_t limit, Dataset &data) const;

  const RowEncoder &encoder;
  UnusedParts unusedParts;
  std::vector<std::string> numberColumns;
  ReadOptions readOptions;
  std::optional<int64_t> idLimit;
  size_t maxLength, workers;
  std::string overflow;
  bool skipsBadRows;
  std::optional<Regex> groupPattern;
  mutable ScratchMemory memory;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_EXAMPLELOADER_H
