//===- LoadData.cpp - From a recipe's settings to its examples ------------===//

#include "runtime/tasks/text/LoadData.h"

#include "formats/hub/Peft.h"
#include "runtime/tasks/HoldOut.h"
#include "runtime/tasks/text/DataVersion.h"
#include "runtime/tasks/text/TokenCache.h"
#include "support/Error.h"

#include <fmt/ranges.h>
#include <iostream>

namespace ftc {

static size_t exampleLimit(const Settings &settings, std::string_view key) {
  return settings.findInteger(key).value_or(INT64_MAX);
}

static bool holdsOutFraction(const Settings &settings) {
  return settings.hasValue("data.eval") && settings.isNumber("data.eval");
}

static void checkSomethingToLearn(const Dataset &data, size_t maxLength) {
  for (size_t index = 0; index < data.size(); ++index)
    if (data[index].weight > 0)
      return;
  if (data.size() > 0)
    refuse("{}: there is nothing to learn, as every weight is 0", data.source);
  if (data.dropped.size() > data.dropped.count(std::string(skippedAsBad)))
    refuse("{}: there is nothing to learn: {}. Raise data.max_length, which is "
           "{}, or check that the responses aren't empty",
           data.source, data.summary(), maxLength);
  if (!data.dropped.empty())
    refuse("{}: there is nothing to learn, as every row was bad", data.source);
  refuse("{}: there is nothing to learn, as the file has no rows", data.source);
}

static void checkPrompts(const Dataset &data) {
  if (data.counts()[withBlankPrompt] == data.size())
    refuse("{}: every prompt is blank; name their column in data.prompt or, "
           "for plain text, set data.prompt_template and data.separator to "
           "\"\"",
           data.placeOf(0));
}

/// Refuses a set that is no longer the one that the user has in mind.
static void checkCuts(const Settings &settings, const Dataset &data,
                      size_t maxLength) {
  if (usesFirstDataVersion(settings) || settings.isSetByUser("data.overflow"))
    return;
  // A few rows say little, and their summary is read at a glance.
  constexpr size_t fewestRows = 10;
  DataCounts counts = data.counts();
  size_t dropped = counts["dropped with no trained token"] +
                   counts["dropped as identical once truncated"];
  if (dropped + counts["truncated"] >= fewestRows &&
      (dropped > data.size() || 4 * data.cutTokens > 3 * data.wholeTokens))
    refuse("{}: data.max_length, which is {}, cuts off {}% of the answers' "
           "tokens: {}. Raise it, or accept the loss by setting data.overflow "
           "to truncate or drop",
           data.source, maxLength, 100 * data.cutTokens / data.wholeTokens,
           data.summary());
}

/// Reads the files that `pathKey` names, up to `limitKey` examples.
static Dataset readSet(const Settings &settings, const TokenCache &cache,
                       std::string_view pathKey, std::string_view limitKey) {
  Dataset data = cache.read(findDataFiles(settings, pathKey),
                            exampleLimit(settings, limitKey));
  data.source = fmt::to_string(fmt::join(settings.getStrings(pathKey), ", "));
  for (const auto &[file, problem] : data.firstSkipped)
    std::cerr << fmt::format("warning: skipped {}{}\n", data.files[file].name,
                             problem);
  return data;
}

void keepExamples(const std::function<bool(size_t)> &isKept, Dataset &all) {
  Dataset kept = all.select(isKept);
  kept.dropped = all.dropped;
  kept.unusedColumns = all.unusedColumns;
  all = std::move(kept);
}

/// Goes by content, so that adding or removing a row moves hardly any other.
static std::vector<bool> chooseEvalExamples(const Settings &settings,
                                            const Dataset &all) {
  double fraction = settings.getNumber("data.eval");
  std::vector<bool> heldOut;
  auto chooseBy = [&](const std::function<uint64_t(size_t)> &groupOf) {
    heldOut = chooseHeldOut(all.size(), groupOf, fraction);
    return double(std::ranges::count(heldOut, true)) / double(all.size());
  };
  double share = chooseBy([&](size_t index) { return all.groupOf(index); });
  if (settings.hasValue("data.group_by"))
    return heldOut;
  // Too few distinct prompts can't come near the fraction.
  if (share < fraction / 2 || share > std::max(2 * fraction, 0.25))
    share = chooseBy([&](size_t index) { return all.contentOf(index); });
  if (share == 0 || usesFirstDataVersion(settings))
    chooseBy([](size_t index) { return index; });
  return heldOut;
}

static void splitOffEvalSet(const Settings &settings, TrainingData &result) {
  const Dataset &all = result.train;
  std::vector<bool> heldOut = chooseEvalExamples(settings, all);
  size_t taken = 0, evalLimit = exampleLimit(settings, "eval.limit");
  result.eval = all.select(
      [&](size_t index) { return heldOut[index] && taken++ < evalLimit; });
  if (result.eval->size() == 0)
    settings.reject(
        "data.eval",
        fmt::format(
            "data.eval can't hold out a fraction of {}, which has only one {}",
            all.source,
            all.size() == 1 ? "example" : "group by data.group_by"));
  keepExamples([&](size_t index) { return !heldOut[index]; }, result.train);
  checkSomethingToLearn(result.train, 0);
}

/// The set's files past its limit too. A pipe can't be read again, and later
/// rows may be bad.
static Dataset readPastLimit(const TokenCache &cache, const Dataset &set,
                             size_t limit) {
  if (set.size() < limit || combineHashes(set.files).empty())
    return set;
  try {
    Dataset all = cache.read(set.files, INT64_MAX);
    all.source = set.source;
    return all;
  } catch (const InputError &) {
    return set;
  }
}

/// Whether each example of `set` has no equal in `other`.
static std::vector<bool> findOwnExamples(const Dataset &set,
                                         const Dataset &other) {
  std::vector<uint64_t> contents(other.size());
  for (size_t index = 0; index < other.size(); ++index)
    contents[index] = other.contentOf(index);
  std::ranges::sort(contents);
  std::vector<bool> isOwn(set.size());
  for (size_t index = 0; index < set.size(); ++index)
    isOwn[index] = !std::ranges::binary_search(contents, set.contentOf(index));
  return isOwn;
}

/// False if that would leave `set` empty.
static bool dropShared(Dataset &set, const Dataset &other, const char *reason) {
  std::vector<bool> isOwn = findOwnExamples(set, other);
  size_t shared = std::ranges::count(isOwn, false);
  if (shared == set.size())
    return false;
  if (shared > 0) {
    keepExamples([&](size_t index) { return isOwn[index]; }, set);
    set.dropped[reason] = shared;
    checkSomethingToLearn(set, 0);
  }
  return true;
}

static void separateSets(const Settings &settings, const TokenCache &cache,
                         TrainingData &data) {
  if (usesFirstDataVersion(settings))
    return;
  // eval.limit must not change what is trained.
  Dataset evaluated =
      readPastLimit(cache, *data.eval, exampleLimit(settings, "eval.limit"));
  if (!std::ranges::count(findOwnExamples(data.train, evaluated), false))
    return;
  // Later examples take the places of those that leave.
  size_t limit = exampleLimit(settings, "data.limit");
  Dataset train = readPastLimit(cache, data.train, limit);
  if (!dropShared(train, evaluated, "dropped as also evaluated")) {
    // Whoever evaluates on nothing but the training set means to.
    if (!dropShared(*data.eval, data.train, "dropped as also trained"))
      data.train.noteAll("also evaluated");
    return;
  }
  keepExamples([&](size_t index) { return index < limit; }, train);
  data.train = std::move(train);
}

static void checkSettings(const Settings &settings) {
  if (!settings.hasValue("data.train"))
    refuse("the recipe has no data; set data.train to a JSONL, JSON, CSV or "
           "Parquet file");
  if (settings.getInteger("data.version") > 2)
    settings.reject("data.version", "data.version must be 1 or 2");
  if (settings.hasValue("data.group_by") && !holdsOutFraction(settings))
    settings.reject("data.group_by",
                    "data.group_by needs data.eval to be a fraction");
  if (settings.hasValue("eval.limit") && !settings.hasValue("data.eval"))
    std::cerr
        << "note: eval.limit has no effect, since there is no data.eval\n";
  if (settings.hasValue("data.prefetch"))
    std::cerr << "note: data.prefetch has no effect, since text is tokenized "
                 "before the first step\n";
}

static bool holdsTokenizer(const ModelSource &source) {
  return source.find("tokenizer.json") || source.find("vocab.json");
}

/// PEFT saves an adapter without one.
static ModelSource findTokenizer(const ModelSource &model) {
  return holdsTokenizer(model) ? model : findBaseModel(model);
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
  return Tokenizer::load(findTokenizer(ModelSource(*name)),
                         !usesFirstDataVersion(settings));
}

/// The reference is given the ids of `ours`. Special tokens may differ, since a
/// model's relatives often give reserved ones a name.
static void checkReferenceTokenizer(const Settings &settings,
                                    const Tokenizer &ours) {
  constexpr const char *key = "loss.reference";
  if (!settings.hasValue(key))
    return;
  ModelSource source = findTokenizer(ModelSource(settings.getString(key)));
  if (!holdsTokenizer(source))
    return;
  Tokenizer theirs = Tokenizer::load(source);
  auto shared = TokenId(std::min(ours.size(), theirs.size()));
  for (TokenId id = 0; id < shared; ++id) {
    if (ours.isSpecial(id) && theirs.isSpecial(id))
      continue;
    Json own = ours.decode({&id, 1}), other = theirs.decode({&id, 1});
    if (own != other)
      settings.reject(
          key, fmt::format("the reference has another tokenizer: its id {} is "
                           "{}, and the model's is {}. Choose a reference with "
                           "the model's tokenizer",
                           id, other.dump(), own.dump()));
  }
}

Tokenization loadTokenization(const Settings &settings,
                              EncoderFactory createEncoder) {
  Tokenizer tokenizer = loadTokenizerOf(settings);
  return {tokenizer, createEncoder(settings, tokenizer), createEncoder};
}

TrainingData loadData(const Settings &settings, EncoderFactory createEncoder,
                      const Json &limits,
                      std::optional<uint64_t> plannedBytes) {
  checkSettings(settings);
  TrainingData result{loadTokenization(settings, createEncoder)};
  checkReferenceTokenizer(settings, result.tokenizer);
  ExampleLoader loader(settings, limits, *result.encoder, plannedBytes);
  TokenCache cache(settings, result.tokenizer, *result.encoder, loader);

  result.train = readSet(settings, cache, "data.train", "data.limit");
  checkSomethingToLearn(result.train, loader.getMaxLength());
  checkPrompts(result.train);
  checkCuts(settings, result.train, loader.getMaxLength());
  for (const auto &[text, count] : result.train.systemPrompts)
    if (2 * count > result.train.size())
      result.systemPrompt = text;
  if (holdsOutFraction(settings)) {
    splitOffEvalSet(settings, result);
  } else if (settings.hasValue("data.eval")) {
    result.eval = readSet(settings, cache, "data.eval", "eval.limit");
    checkSomethingToLearn(*result.eval, loader.getMaxLength());
    checkCuts(settings, *result.eval, loader.getMaxLength());
    separateSets(settings, cache, result);
  }
  return result;
}

} // namespace ftc
