//===- LoadData.cpp - From a recipe's settings to its examples ------------===//

#include "runtime/data/LoadData.h"

#include "runtime/data/HoldOut.h"
#include "runtime/tokenizer/Regex.h"
#include "support/Error.h"
#include "support/Hash.h"
#include "support/Hub.h"
#include "support/settings/Settings.h"

#include <iostream>

namespace ftc {
namespace {

/// A file's examples, before they are dealt out to sets.
struct FileExamples {
  Dataset data;
  std::vector<std::vector<std::string>> notes;
  DataCounts dropped;
  std::vector<uint64_t> groups;

  void add(const Example &example, const std::vector<std::string> &its) {
    data.add(example);
    notes.push_back(its);
    for (const std::string &note : its)
      ++data.counts[note];
  }
};

class ExampleLoader {
public:
  ExampleLoader(const Settings &settings, const Json &limits,
                const RowEncoder &encoder);

  /// Reads the file that `pathKey` names, up to `limitKey` examples.
  FileExamples read(std::string_view pathKey, std::string_view limitKey) const;

private:
  void readRow(const RowText &text, FileExamples &examples) const;
  uint64_t groupOf(const Row &row, std::string_view prompt) const;
  void fit(EncodedRow &row, const std::string &file, size_t line) const;

  const Settings &settings;
  const RowEncoder &encoder;
  std::optional<int64_t> idLimit;
  size_t maxLength;
  std::string overflow;
  bool skipsBadRows;
  std::optional<Regex> groupPattern;
};

} // namespace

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
        std::format(
            "data.max_length is {}, but the model has only {} positions",
            length, positions));
  return length;
}

static size_t exampleLimit(const Settings &settings, std::string_view key) {
  return settings.findInteger(key).value_or(INT64_MAX);
}

static bool holdsOutFraction(const Settings &settings) {
  return settings.hasValue("data.eval") && settings.isNumber("data.eval");
}

ExampleLoader::ExampleLoader(const Settings &settings, const Json &limits,
                             const RowEncoder &encoder)
    : settings(settings), encoder(encoder), idLimit(findLimit(limits, "ids")),
      maxLength(chooseMaxLength(settings, limits)),
      overflow(settings.getString("data.overflow")),
      skipsBadRows(settings.getString("data.on_error") == "skip") {
  if (!settings.hasValue("data.group_by"))
    return;
  if (!holdsOutFraction(settings))
    settings.reject("data.group_by",
                    "data.group_by needs data.eval to be a fraction");
  groupPattern.emplace(settings.getString("data.group_by"), "data.group_by");
}

uint64_t ExampleLoader::groupOf(const Row &row, std::string_view prompt) const {
  std::optional<std::string_view> name = groupPattern->capture(prompt);
  if (!name)
    row.reject(std::format("data.group_by matches nothing in the prompt {}",
                           abbreviate(prompt)));
  return hashToInteger(*name);
}

/// Applies the length limit, which may drop the row.
void ExampleLoader::fit(EncodedRow &row, const std::string &file,
                        size_t line) const {
  if (size_t length = encoder.measure(row); length > maxLength) {
    if (overflow == "stop")
      refuse(
          "{}:{}: the example has {} tokens, but data.max_length is {}; raise "
          "it, or set data.overflow to truncate or drop",
          file, line, length, maxLength);
    row.notes.emplace_back("truncated");
    if (overflow == "drop")
      row.dropReason = "dropped as too long";
    else
      encoder.truncate(row, maxLength);
  }
  if (row.dropReason.empty() && !std::ranges::count(row.trained, 1))
    row.dropReason = "dropped with no trained token";
  if (!row.dropReason.empty())
    return;
  if (TokenId id = std::ranges::max(row.ids); idLimit && id >= *idLimit)
    refuse("{}:{}: the tokenizer gives the id {}, but the model has only {} "
           "embeddings; set model.tokenizer to the model's own, or enlarge its "
           "vocabulary",
           file, line, id, *idLimit);
}

void ExampleLoader::readRow(const RowText &text, FileExamples &examples) const {
  constexpr size_t maxWarnings = 5;
  std::string file = examples.data.path.string();
  EncodedRow encoded;
  uint64_t group = examples.data.size();
  try {
    Row row(text, file);
    encoded = encoder.encode(row);
    if (groupPattern && encoded.dropReason.empty())
      group = groupOf(row, encoded.prompt);
  } catch (const InputError &error) {
    // A first row that is wrong is more likely a wrong setting.
    if (!skipsBadRows)
      refuse("{}{}", error.what(),
             examples.data.size() == 0
                 ? ""
                 : "\nTo pass over bad rows, set data.on_error = skip.");
    if (++examples.dropped["skipped as bad"] <= maxWarnings)
      std::cerr << "warning: skipped " << error.what() << '\n';
    return;
  }
  if (encoded.dropReason.empty())
    fit(encoded, file, text.line);
  if (!encoded.dropReason.empty()) {
    ++examples.dropped[encoded.dropReason];
    return;
  }
  examples.add({encoded.ids, encoded.trained, encoded.weight, text.line,
                encoded.shared, encoded.fork},
               encoded.notes);
  examples.groups.push_back(group);
}

static void checkSomethingToLearn(const Dataset &data, size_t maxLength) {
  for (size_t index = 0; index < data.size(); ++index)
    if (data[index].weight > 0)
      return;
  std::string file = data.path.string();
  if (data.size() > 0)
    refuse("{}: there is nothing to learn, as every weight is 0", file);
  if (data.counts.size() > data.counts.count("skipped as bad"))
    refuse("{}: there is nothing to learn: {}. Raise data.max_length, which is "
           "{}, or check that the responses aren't empty",
           file, data.summary(), maxLength);
  if (!data.counts.empty())
    refuse("{}: there is nothing to learn, as every row was bad", file);
  refuse("{}: there is nothing to learn, as the file has no rows", file);
}

FileExamples ExampleLoader::read(std::string_view pathKey,
                                 std::string_view limitKey) const {
  FileExamples examples;
  examples.data.path = settings.getPath(pathKey);
  size_t limit = exampleLimit(settings, limitKey);
  RowReader reader(examples.data.path);
  while (examples.data.size() < limit) {
    std::optional<RowText> text = reader.next();
    if (!text)
      break;
    readRow(*text, examples);
  }
  examples.data.counts.insert(examples.dropped.begin(), examples.dropped.end());
  checkSomethingToLearn(examples.data, maxLength);
  return examples;
}

/// Rows that became no example stay counted with the training set.
static void splitOffEvalSet(const FileExamples &all, const Settings &settings,
                            TrainingData &result) {
  std::vector<bool> heldOut =
      chooseHeldOut(all.groups, settings.getNumber("data.eval"));
  size_t evalLimit = exampleLimit(settings, "eval.limit");
  FileExamples train, eval;
  train.data.path = eval.data.path = all.data.path;
  train.data.counts = all.dropped;
  for (size_t index = 0; index < heldOut.size(); ++index)
    if (!heldOut[index] || eval.data.size() < evalLimit)
      (heldOut[index] ? eval : train).add(all.data[index], all.notes[index]);
  if (eval.data.size() == 0)
    settings.reject(
        "data.eval",
        std::format(
            "data.eval can't hold out a fraction of {}, which has only one {}",
            all.data.path.string(),
            heldOut.size() == 1 ? "example" : "group by data.group_by"));
  checkSomethingToLearn(train.data, 0);
  result.train = std::move(train.data);
  result.eval = std::move(eval.data);
}

static Tokenizer loadTokenizerOf(const Settings &settings) {
  std::optional<std::string> name = settings.findString("model.tokenizer");
  if (name == "bytes")
    return Tokenizer::bytes();
  if (!name)
    name = settings.findString("model.from");
  if (!name)
    refuse("the recipe has no tokenizer; set model.tokenizer to a folder, a "
           "hub id or \"bytes\"");
  return Tokenizer::load(ModelSource(*name));
}

TrainingData loadData(const Settings &settings, const Json &limits) {
  if (!settings.hasValue("data.train"))
    refuse("the recipe has no data; set data.train to a JSONL or JSON file");
  TrainingData result{loadTokenizerOf(settings)};
  result.encoder = createRowEncoder(settings, result.tokenizer);
  ExampleLoader loader(settings, limits, *result.encoder);
  FileExamples examples = loader.read("data.train", "data.limit");
  if (holdsOutFraction(settings)) {
    splitOffEvalSet(examples, settings, result);
    return result;
  }
  result.train = std::move(examples.data);
  if (settings.hasValue("data.eval"))
    result.eval = loader.read("data.eval", "eval.limit").data;
  else if (settings.hasValue("eval.limit"))
    std::cerr
        << "note: eval.limit has no effect, since there is no data.eval\n";
  return result;
}

} // namespace ftc
