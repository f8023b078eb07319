//===- TextTask.cpp - Training on packed token sequences ------------------===//

#include "runtime/tasks/text/TextTask.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/core/distributed/Signals.h"
#include "runtime/tasks/text/LoadMicroBatch.h"
#include "runtime/tasks/text/PrintExamples.h"
#include "runtime/tasks/text/ReferenceScores.h"
#include "runtime/tasks/text/TextFormat.h"
#include "runtime/tasks/text/generation/Answers.h"
#include "support/Console.h"
#include "support/Error.h"

#include <cstring>
#include <iostream>
#include <unordered_set>

using namespace ftc;

namespace {
class TextTask final : public Task {
public:
  TextTask(const Settings &settings, const Json &recipe, TrainingData given)
      : settings(settings), recipe(recipe), data(std::move(given)),
        seed(settings.getInteger("train.seed")),
        leastMicroBatches(
            settings.findInteger("train.accumulate").value_or(1)) {
    if (AnswerCheck::isWanted(settings) && data.eval)
      answers.emplace(settings, recipe, data);
    else if (AnswerCheck::isWanted(settings))
      say("note: eval.answer and eval.samples have no effect, since there is "
          "no data.eval");
  }

  size_t countTrainingExamples() const override { return data.train.size(); }
  bool hasEvaluationSet() const override { return data.eval.has_value(); }

  std::vector<int32_t> listTrainingTokens() const override {
    std::unordered_set<TokenId> distinct;
    for (size_t i = 0; i < data.train.size(); ++i)
      for (TokenId id : data.train[i].ids)
        distinct.insert(id);
    std::vector<int32_t> tokens(distinct.begin(), distinct.end());
    std::ranges::sort(tokens);
    return tokens;
  }

  std::vector<uint64_t> listContents(bool evaluated) const override {
    const Dataset &set = evaluated ? *data.eval : data.train;
    std::vector<uint64_t> contents(set.size());
    for (size_t index = 0; index < set.size(); ++index)
      contents[index] = set.contentOf(index);
    return contents;
  }

  void dropEvaluated(std::span<const size_t> places) override {
    keepExamples(
        [&](size_t index) {
          return !std::ranges::binary_search(places, index);
        },
        *data.eval);
    data.eval->dropped["dropped as also trained"] += places.size();
    if (answers)
      answers.emplace(settings, recipe, data);
  }

  std::string describe() const override {
    return fmt::format("train   {}\neval    {}", data.train.summary(),
                       data.eval ? data.eval->summary() : "none");
  }

  Json getRecord() const override {
    auto count = [](const Dataset &set) {
      return Json{{"examples", set.size()},
                  {"counts", set.counts()},
                  {"unused_columns", set.unusedColumns}};
    };
    return {{"train", count(data.train)},
            {"eval", data.eval ? count(*data.eval) : Json()},
            {Prompting::recordField, getPrompting().toJson()}};
  }

  std::unique_ptr<TaskFormat> createFormat() const override {
    return std::make_unique<TextFormat>(settings, recipe, data, getPrompting());
  }

  Work beginStep(Device &device, std::span<const size_t> examples,
                 int64_t number) override {
    step = number;
    const Ranks &ranks = Ranks::get();
    microBatches = splitIntoMicroBatches(data.train, examples, bounds,
                                         leastMicroBatches * ranks.count);
    if (size_t even = ranks.roundUp(microBatches.size());
        even > microBatches.size())
      microBatches = splitIntoMicroBatches(data.train, examples, bounds, even);
    return begin(device, data.train, examples);
  }

  Work beginEvaluation(Device &device) override {
    step = 0;
    std::vector<size_t> all = listAll(*data.eval);
    microBatches = splitInOrder(*data.eval, all, bounds);
    return begin(device, *data.eval, all);
  }

  void scoreReference(Device &device, const ReferenceModel &model,
                      std::span<const size_t> examples) override {
    setBounds(device.plan);
    trainScores.obtain(device, model, data.train, examples);
    if (data.eval)
      evalScores.obtain(device, model, *data.eval, listAll(*data.eval));
  }

  std::vector<std::string> getScoreNames() const override {
    return answers ? AnswerCheck::getScoreNames(settings)
                   : std::vector<std::string>();
  }

  Json finishEvaluation(Device &device) override {
    return answers ? answers->run(device, agreeOnSignal) : Json::object();
  }

  void saveEvaluation(const std::filesystem::path &stem) const override {
    if (answers)
      answers->saveCsv(stem.string() + ".csv");
  }

  Json identifyInputs() const override;
  void setBounds(const Plan &plan) override;
  Counts loadMicroBatch(Device &device, size_t index) override;
  std::string describeEntry(size_t microBatch, std::string_view count,
                            int64_t index) const override;
  void printExamples(bool asJson) const override;

private:
  Prompting getPrompting() const {
    return {data.encoder->mostlyUsedChatTemplate(data.train.counts(),
                                                 data.train.size()),
            data.systemPrompt};
  }
  Work begin(Device &device, const Dataset &set,
             std::span<const size_t> examples);

  const Settings &settings;
  const Json &recipe;
  TrainingData data;
  ReferenceScores trainScores, evalScores;
  std::optional<AnswerCheck> answers;
  uint64_t seed;
  size_t leastMicroBatches;
  MicroBatchBounds bounds;

  // The work in progress.
  const Dataset *current = nullptr;
  int64_t step = 0;
  std::vector<MicroBatch> microBatches;
  PackedMicroBatch packed;
};
} // namespace

static Json identifyDataset(const Dataset &set) {
  Json identity = {{"source", set.source}, {"examples_hash", set.hash()}};
  if (std::string hash = combineHashes(set.files); !hash.empty())
    identity["hash"] = hash;
  return identity;
}

Json TextTask::identifyInputs() const {
  Json inputs = {{"data.train", identifyDataset(data.train)}};
  if (data.eval && !settings.isNumber("data.eval"))
    inputs["data.eval"] = identifyDataset(*data.eval);
  return inputs;
}

void TextTask::setBounds(const Plan &plan) {
  if (settings.findInteger("data.max_length").value_or(0) >
      plan.getBound("tokens"))
    settings.reject("data.max_length",
                    fmt::format("data.max_length is more than the {} tokens "
                                "per micro-batch that this "
                                "trainer was compiled for; recompile it",
                                plan.getBound("tokens")));
  bounds = getMicroBatchBounds(plan);
  if (answers)
    answers->checkPrompts(plan);
  checkExamplesFit(data.train, bounds);
  if (data.eval)
    checkExamplesFit(*data.eval, bounds);
}

Work TextTask::begin(Device &device, const Dataset &set,
                     std::span<const size_t> examples) {
  current = &set;
  Totals totals = set.totals(examples);
  size_t chosenRows = 0;
  for (size_t index : examples)
    chosenRows += countChosenRows(set[index]);
  device.setInput("total/chosen_rows", double(chosenRows));
  device.setInput("total/tokens", double(totals.tokens));
  device.setInput("total/rows", double(totals.rows));
  device.setInput("total/examples", double(totals.examples));
  return {microBatches.size(),
          {{"tokens", totals.tokens},
           {"trained_tokens", totals.rows},
           {"examples", totals.examples}}};
}

Counts TextTask::loadMicroBatch(Device &device, size_t index) {
  packed.pack(*current, microBatches[index], seed, step);
  (current == &data.train ? trainScores : evalScores)
      .load(device, *current, microBatches[index]);
  return loadPackedMicroBatch(device, packed);
}

std::string TextTask::describeEntry(size_t microBatch, std::string_view count,
                                    int64_t index) const {
  const MicroBatch &examples = microBatches[microBatch];
  if (count == "examples")
    return current->placeOf(examples[index]);
  size_t token = count == "rows"   ? packed.rows[index]
                 : count == "keys" ? packed.keys[index]
                                   : index;
  auto example = examples.begin();
  for (; token >= (*current)[*example].tokens(); ++example)
    token -= (*current)[*example].tokens();
  return fmt::format("{}, token {} of {}", current->placeOf(*example),
                     token + 1, (*current)[*example].tokens());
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
                                          const Json &recipe,
                                          TrainingData data) {
  return std::make_unique<TextTask>(settings, recipe, std::move(data));
}
