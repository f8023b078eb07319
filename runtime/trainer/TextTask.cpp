//===- TextTask.cpp - Training on packed token sequences ------------------===//

#include "runtime/trainer/TextTask.h"

#include "runtime/data/LoadData.h"
#include "runtime/data/Passes.h"
#include "runtime/data/PrintExamples.h"
#include "support/Error.h"
#include "support/Hash.h"

#include <cstring>
#include <iostream>

using namespace ftc;

namespace {
class TextTask final : public Task {
public:
  TextTask(const Settings &settings, const Json &limits)
      : settings(settings), data(loadData(settings, limits)),
        seed(settings.getInteger("train.seed")),
        leastPasses(settings.findInteger("train.accumulate").value_or(1)) {}

  size_t countTrainingExamples() const override { return data.train.size(); }
  bool hasEvaluationSet() const override { return data.eval.has_value(); }

  std::string describe() const override {
    return std::format("train   {}\neval    {}", data.train.summary(),
                       data.eval ? data.eval->summary() : "none");
  }

  std::map<std::string, std::string> getExportedFiles() const override {
    auto files = data.encoder->getExportedFiles();
    for (const std::filesystem::path &path : data.tokenizer.files())
      files.try_emplace(path.filename(), readBytes(path));
    return files;
  }

  Work beginStep(Device &device, std::span<const size_t> examples,
                 int64_t number) override {
    step = number;
    passes = splitIntoPasses(data.train, examples, bounds, leastPasses);
    return begin(device, data.train, data.train.totals(examples));
  }

  Work beginEvaluation(Device &device) override {
    step = 0;
    passes = splitInOrder(*data.eval, bounds);
    return begin(device, *data.eval, data.eval->totals());
  }

  Json identifyInputs() const override;
  void setBounds(const Counts &most) override;
  Counts loadPass(Device &device, size_t index) override;
  void printExamples(bool asJson) const override;

private:
  Work begin(Device &device, const Dataset &set, const Totals &totals);

  const Settings &settings;
  TrainingData data;
  uint64_t seed;
  size_t leastPasses;
  PassBounds bounds;

  // The work in progress.
  const Dataset *current = nullptr;
  int64_t step = 0;
  std::vector<Pass> passes;
  PackedPass packed;
};
} // namespace

static Json identifyDataset(const Dataset &set) {
  Json identity = {{"source", set.source}, {"examples_hash", set.hash()}};
  if (std::string hash = combineHashes(set.files); !hash.empty())
    identity["hash"] = hash;
  return identity;
}

Json TextTask::identifyInputs() const {
  Json inputs = data.encoder->identify();
  inputs["data.train"] = identifyDataset(data.train);
  if (data.eval && !settings.isNumber("data.eval"))
    inputs["data.eval"] = identifyDataset(*data.eval);

  Hasher hasher;
  for (const std::filesystem::path &file : data.tokenizer.files())
    hasher.update(hashFile(file));
  inputs["model.tokenizer"] = {
      {"source", settings.findString("model.tokenizer")
                     .value_or(settings.findString("model.from").value_or(""))},
      {"hash", hasher.hex()}};
  return inputs;
}

void TextTask::setBounds(const Counts &most) {
  if (settings.findInteger("data.max_length").value_or(0) > most.tokens)
    settings.reject(
        "data.max_length",
        std::format(
            "data.max_length is more than the {} tokens per pass that this "
            "trainer was compiled for; recompile it",
            most.tokens));
  bounds = {size_t(most.tokens), size_t(most.rows), size_t(most.examples)};
  checkExamplesFit(data.train, bounds);
  if (data.eval)
    checkExamplesFit(*data.eval, bounds);
}

Work TextTask::begin(Device &device, const Dataset &set, const Totals &totals) {
  current = &set;
  device.setInput("total/tokens", double(totals.tokens));
  device.setInput("total/rows", double(totals.rows));
  device.setInput("total/examples", double(totals.examples));
  return {passes.size(),
          {{"tokens", totals.tokens},
           {"trained_tokens", totals.rows},
           {"examples", totals.examples}}};
}

Counts TextTask::loadPass(Device &device, size_t index) {
  packed.pack(*current, passes[index], seed, step);
  device.setInput("batch/ids", packed.ids);
  device.setInput("batch/positions", packed.positions);
  device.setInput("batch/seeds", packed.seeds);
  device.setInput("batch/rows", packed.rows);
  device.setInput("batch/targets", packed.targets);
  device.setInput("batch/examples", packed.examples);
  device.setInput("batch/weights", packed.weights);
  return {int64_t(packed.counts.tokens), int64_t(packed.counts.rows),
          int64_t(packed.counts.examples)};
}

void TextTask::printExamples(bool asJson) const {
  ftc::printExamples(std::cout, data.train, data.tokenizer,
                     asJson ? ExampleStyle::JsonLines
                            : textStyleForStandardOutput());
  // A reader such as `head` may have had enough.
  if (!std::cout.flush() && errno != EPIPE)
    fail("cannot write to standard output: {}", std::strerror(errno));
}

std::unique_ptr<Task> ftc::createTextTask(const Settings &settings,
                                          const Json &limits) {
  return std::make_unique<TextTask>(settings, limits);
}
