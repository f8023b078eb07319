//===- Dataset.h - Examples as they are trained ---------------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_DATASET_H
#define FTC_RUNTIME_TASKS_TEXT_DATASET_H

#include "formats/tokenizer/Tokenizer.h"
#include "runtime/tasks/text/DataFiles.h"
#include "support/CacheFolder.h"
#include "support/Spool.h"

#include <deque>
#include <map>
#include <set>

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
  /// What `data.max_length` cut from the last trained stretch, of the chosen
  /// answer if it is a pair. It is never trained.
  std::span<const TokenId> rest;
  /// Its row's values in `data.columns`.
  std::span<const double> columns;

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
using DataCounts = std::map<std::string, size_t>;

/// What is kept of an example besides what is trained.
struct ExampleOrigin {
  /// An index into `Dataset::files`.
  size_t file = 0;
  /// Examples of one group are held out together.
  uint64_t group = 0;
  /// Counted in the summary of whichever set it ends in.
  std::vector<std::string> notes;
  /// A hash of all its row's tokens.
  uint64_t content = 0;
};

/// Examples end to end, at five bytes a token. A large set lies in a file, and
/// takes eight bytes of memory an example.
class Dataset {
public:
  /// Ends the life of earlier views.
  void add(const Example &example, const ExampleOrigin &origin = {});

  size_t size() const { return offsets.size(); }
  Example operator[](size_t index) const;

  /// The file that an example came from, and that with its line: `a.csv:7`.
  std::filesystem::path fileOf(size_t index) const;
  std::string placeOf(size_t index) const;
  uint64_t groupOf(size_t index) const;
  uint64_t contentOf(size_t index) const;

  /// Some of the examples, which are not copied, with nothing dropped.
  Dataset select(const std::function<bool(size_t index)> &isChosen) const;

  /// Of the whole set, or of some of its examples.
  Totals totals() const { return sum; }
  Totals totals(std::span<const size_t> indices) const;

  /// Changes with any id, flag, fork, weight or column, or their order, and
  /// nothing else.
  std::string hash() const;

  /// Counts every example under `note`.
  void noteAll(const std::string &note) { noted[note] = size(); }

  /// The examples' notes, and `dropped`.
  DataCounts counts() const;

  /// One line: `90 examples, 8000 tokens (5000 trained); 2 truncated`.
  std::string summary() const;

  /// Keeps all but `source` and `files`, of a set that was made by `add`.
  void save(const CacheFolder &cache, std::string_view key) const;
  static std::optional<Dataset> load(const CacheFolder &cache,
                                     std::string_view key);

  /// The setting that named the files, for messages.
  std::string source;
  std::vector<DataFile> files;
  /// Of `Example::columns`.
  std::vector<std::string> columnNames;
  /// The rows that became no example.
  DataCounts dropped;
  /// The columns that no row's example came from.
  std::set<std::string> unusedColumns;
  /// The first few distinct system prompts, and how many examples have each.
  DataCounts systemPrompts;
  /// The trained tokens of all rows, and those that `data.max_length` cost.
  size_t wholeTokens = 0, cutTokens = 0;
  /// Of the first few bad rows: the file, and what a warning has after its
  /// name.
  std::vector<std::pair<size_t, std::string>> firstSkipped;

private:
  struct Header;

  const Header &headerAt(uint64_t offset) const;
  static Example exampleAfter(const Header &header);
  void enlist(uint64_t offset, const Header &header, const Example &example);

  std::shared_ptr<Spool> records = std::make_shared<Spool>();
  /// Not a vector, whose growth would need room for it twice.
  std::deque<uint64_t> offsets;
  /// Each distinct `ExampleOrigin::notes`.
  std::vector<std::vector<std::string>> noteLists;
  DataCounts noted;
  Totals sum;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_DATASET_H
