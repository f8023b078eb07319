//===- ExampleLoader.cpp - From files to checked examples -----------------===//

#include "runtime/tasks/text/ExampleLoader.h"

#include "runtime/tasks/text/DataVersion.h"
#include "runtime/tasks/text/InOrder.h"
#include "support/Error.h"
#include "support/Hash.h"
#include "support/Recode.h"
#include "support/Text.h"
#include "support/Units.h"

#include <iostream>

namespace ftc {

struct ExampleLoader::Outcome {
  size_t line;
  std::vector<EncodedRow> examples;
  uint64_t group = 0, content = 0;
  std::vector<double> columns;
  std::vector<std::string> unusedColumns;
  /// The trained tokens before the length limit.
  size_t wholeTokens = 0;
  /// Why it is a bad row, which `on_error = skip` passes over.
  std::string problem;
};

/// Consecutive rows of one file. There are none after the last file.
struct ExampleLoader::Batch {
  size_t file;
  std::vector<RowText> rows;
  std::vector<Outcome> outcomes;
  /// What stops the run if it needs more than `outcomes`.
  std::exception_ptr error;
};

class ExampleLoader::BatchReader {
public:
  BatchReader(const std::vector<DataFile> &files, const ExampleLoader &loader)
      : files(files), loader(loader) {}

  Batch next() {
    Batch batch;
    try {
      while (batch.rows.empty() && file < files.size())
        fill(batch);
    } catch (...) {
      batch.error = std::current_exception();
      file = files.size();
    }
    return batch;
  }

private:
  void fill(Batch &batch) {
    constexpr size_t mostBytes = 64 << 10;
    if (!reader)
      reader = openRows(files[file], loader.readOptions);
    batch.file = file;
    for (size_t bytes = 0; bytes < mostBytes;) {
      std::optional<RowText> row = reader->next();
      if (!row) {
        reader.reset();
        ++file;
        return;
      }
      bytes += row->text.size();
      batch.rows.push_back(std::move(*row));
    }
  }

  const std::vector<DataFile> &files;
  const ExampleLoader &loader;
  size_t file = 0;
  std::unique_ptr<RowReader> reader;
};

static std::optional<int64_t> findLimit(const Json &limits, const char *name) {
  auto found = limits.find(name);
  if (found == limits.end() || found->is_null())
    return std::nullopt;
  return found->get<int64_t>();
}

static size_t chooseMaxLength(const Settings &settings, const Json &limits) {
  constexpr int64_t usualLength = 1024;
  int64_t positions = findLimit(limits, "positions").value_or(INT32_MAX);
  int64_t length = settings.findInteger("data.max_length")
                       .value_or(std::min(usualLength, positions));
  if (length > positions)
    settings.reject(
        "data.max_length",
        fmt::format(
            "data.max_length is {}, but the model has only {} positions",
            length, positions));
  return length;
}

static size_t chooseWorkers(const Settings &settings) {
  // Each has its own cache of words, and one at a time reads or stores.
  constexpr int64_t mostByDefault = 8, most = 256;
  int64_t cores = std::thread::hardware_concurrency();
  return std::clamp<int64_t>(settings.findInteger("data.workers")
                                 .value_or(std::min(cores, mostByDefault)),
                             1, most);
}

/// The values of the `data` keys that take a string, and any `{name}` in them.
static ColumnNames findLikelyColumns(const Settings &settings) {
  Regex placeholder(R"((?<=\{)[^{}]+(?=\}))", "a column in a template");
  // These are read though no key names them.
  ColumnNames names = {
      "instruction", "input",      "context",       "history",
      "output",      "completion", "conversations", "chat_template_kwargs"};
  if (!usesFirstDataVersion(settings))
    names.insert({"system", "label"});
  Json values = settings.resolved();
  for (const auto &[key, value] : values.items()) {
    if (!key.starts_with("data.") ||
        settings.getKey(key).type != KeyType::String || !settings.hasValue(key))
      continue;
    const auto &text = value.get_ref<const std::string &>();
    names.insert(text);
    for (std::string_view name : placeholder.findAll(text))
      names.emplace(name);
  }
  for (const std::string &column : settings.getStrings("data.columns"))
    names.insert(column);
  names.erase("");
  return names;
}

/// A named encoding is that of every file, unless only some of them need it.
static bool mixesEncodings(const Settings &settings) {
  if (!settings.hasValue("data.encoding"))
    return false;
  if (usesFirstDataVersion(settings))
    return true;
  for (const char *key : {"data.train", "data.eval"})
    if (settings.hasValue(key) && !settings.isNumber(key))
      for (const DataFile &file : findDataFiles(settings, key))
        if (!file.hash.empty() && needsEncoding(file))
          return true;
  return false;
}

ExampleLoader::ExampleLoader(const Settings &settings, const Json &limits,
                             const RowEncoder &encoder,
                             std::optional<uint64_t> plannedBytes)
    : encoder(encoder), unusedParts(settings),
      numberColumns(settings.getStrings("data.columns")),
      readOptions{findLikelyColumns(settings),
                  settings.findString("data.encoding"),
                  usesFirstDataVersion(settings), mixesEncodings(settings)},
      idLimit(findLimit(limits, "ids")),
      maxLength(chooseMaxLength(settings, limits)),
      workers(chooseWorkers(settings)),
      overflow(settings.getString("data.overflow")),
      skipsBadRows(settings.getString("data.on_error") == "skip"),
      memory(settings, plannedBytes) {
  const std::optional<std::string> &encoding = readOptions.encoding;
  if (encoding && !isKnownEncoding(*encoding))
    settings.reject("data.encoding",
                    fmt::format("this system has no encoding '{}'; give one "
                                "that `iconv -l` lists, such as windows-1252",
                                *encoding));
  if (std::optional<std::string> pattern = settings.findString("data.group_by"))
    groupPattern.emplace(*pattern, "data.group_by");
}

Json ExampleLoader::identify() const {
  return {maxLength, idLimit.value_or(-1), readOptions.mixesEncodings};
}

uint64_t ExampleLoader::groupOf(const Row &row, std::string_view prompt) const {
  if (!groupPattern)
    return hashToInteger(trimSpace(prompt));
  std::optional<std::string_view> name = groupPattern->capture(prompt);
  if (!name)
    row.reject(fmt::format("data.group_by matches nothing in the prompt {}",
                           abbreviate(prompt)));
  return hashToInteger(*name);
}

static uint64_t hashIds(std::span<const TokenId> ids) {
  return hashToInteger(
      {reinterpret_cast<const char *>(ids.data()), ids.size_bytes()});
}

/// The end of a trained stretch that a cut at `length` falls in.
static std::vector<TokenId> findRest(const EncodedRow &row, size_t length) {
  std::vector<TokenId> rest;
  size_t end = row.fork ? row.fork : row.ids.size();
  for (size_t at = length; at < end && row.trained[at - 1] && row.trained[at];
       ++at)
    rest.push_back(row.ids[at]);
  return rest;
}

/// Applies the length limit, which may drop the row.
void ExampleLoader::fit(EncodedRow &encoded, const Row &row) const {
  if (size_t length = encoder.measure(encoded); length > maxLength) {
    if (overflow == "stop")
      row.reject(fmt::format(
          "the example has {} tokens, but data.max_length is {}; raise "
          "it, or set data.overflow to truncate or drop",
          length, maxLength));
    encoded.notes.emplace_back("truncated");
    if (overflow == "drop")
      encoded.dropReason = "dropped as too long";
    else {
      encoded.rest = findRest(encoded, maxLength);
      encoder.truncate(encoded, maxLength);
    }
  }
  if (encoded.dropReason.empty() && !std::ranges::count(encoded.trained, 1))
    encoded.dropReason = "dropped with no trained token";
  if (!encoded.dropReason.empty())
    return;
  if (TokenId id = std::ranges::max(encoded.ids); idLimit && id >= *idLimit)
    row.reject(fmt::format(
        "the tokenizer gives the id {}, but the model has only {} "
        "embeddings; set model.tokenizer to the model's own, or enlarge its "
        "vocabulary",
        id, *idLimit));
}

ExampleLoader::Outcome ExampleLoader::encode(const RowText &text,
                                             const std::string &file) const {
  // The tokenizer holds every word of a text at once.
  constexpr uint64_t scratchPerByte = 48;
  ScratchMemory::Lease lease(memory);
  lease.take(
      scratchPerByte * text.text.size(),
      [&] {
        return fmt::format("{}:{}: as a row of {}", file, text.line,
                           formatBytes(text.text.size()));
      },
      "shorten it or split it");
  Outcome outcome{text.line};
  std::optional<Row> row;
  try {
    EncodedRow first = encoder.encode(row.emplace(text, file));
    outcome.examples = std::exchange(first.others, {});
    outcome.examples.insert(outcome.examples.begin(), std::move(first));
    if (!outcome.examples.front().dropReason.empty())
      return outcome;
    for (const std::string &column : numberColumns)
      outcome.columns.push_back(row->number(column, "data.columns"));
    outcome.unusedColumns = unusedParts.checkColumns(*row);
    outcome.group = groupOf(*row, outcome.examples.front().prompt);
  } catch (const InputError &error) {
    outcome.problem = error.what();
    outcome.examples = {EncodedRow::dropped(std::string(skippedAsBad))};
    return outcome;
  }
  for (EncodedRow &example : outcome.examples) {
    outcome.content = mix({outcome.content, hashIds(example.ids)});
    outcome.wholeTokens += std::ranges::count(example.trained, 1);
    // What this refuses is a wrong setting, and no bad row.
    fit(example, *row);
  }
  return outcome;
}

void ExampleLoader::record(Outcome &outcome, size_t file, size_t limit,
                           Dataset &data) const {
  constexpr size_t mostWarnings = 5, mostUnusedColumns = 20,
                   mostSystemPrompts = 32;
  if (!outcome.problem.empty()) {
    // A first row that is wrong is more likely a wrong setting.
    if (!skipsBadRows)
      refuse("{}{}", outcome.problem,
             data.size() == 0
                 ? ""
                 : "\nTo pass over bad rows, set data.on_error = skip.");
    if (const std::string &name = data.files[file].name;
        data.firstSkipped.size() < mostWarnings)
      data.firstSkipped.emplace_back(file,
                                     outcome.problem.starts_with(name)
                                         ? outcome.problem.substr(name.size())
                                         : ": " + outcome.problem);
  }
  for (const std::string &column : outcome.unusedColumns)
    if (data.unusedColumns.size() < mostUnusedColumns)
      data.unusedColumns.insert(column);
  data.wholeTokens += outcome.wholeTokens;
  data.cutTokens += outcome.wholeTokens;
  for (EncodedRow &row : outcome.examples) {
    if (!row.dropReason.empty()) {
      ++data.dropped[row.dropReason];
      continue;
    }
    data.cutTokens -= std::ranges::count(row.trained, 1);
    if (data.systemPrompts.size() < mostSystemPrompts ||
        data.systemPrompts.contains(row.system))
      ++data.systemPrompts[row.system];
    if (data.size() < limit)
      data.add({row.ids, row.trained, row.weight, outcome.line, row.shared,
                row.fork, row.rest, outcome.columns},
               {file, outcome.group, std::move(row.notes), outcome.content});
  }
}

Dataset ExampleLoader::read(const std::vector<DataFile> &files,
                            size_t limit) const {
  Dataset data;
  data.files = files;
  data.columnNames = numberColumns;
  BatchReader reader(files, *this);
  auto encodeBatch = [&](Batch &batch) {
    try {
      for (const RowText &text : batch.rows)
        batch.outcomes.push_back(encode(text, files[batch.file].name));
    } catch (...) {
      batch.error = std::current_exception();
    }
  };
  Stopwatch sinceReport;
  auto recordBatch = [&](Batch &batch) {
    for (Outcome &outcome : batch.outcomes) {
      record(outcome, batch.file, limit, data);
      if (data.size() == limit)
        return false;
    }
    if (batch.error)
      std::rethrow_exception(batch.error);
    if (sinceReport.seconds() > 10) {
      sinceReport.restart();
      std::cerr << fmt::format("tokenizing: {} examples so far\n", data.size());
    }
    return !batch.rows.empty();
  };
  processInOrder(
      workers, [&] { return reader.next(); }, encodeBatch, recordBatch);
  return data;
}

} // namespace ftc
