//===- Task.h - What the loop needs from a kind of data -------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_TASK_H
#define FTC_RUNTIME_TRAINER_SESSION_TASK_H

#include "runtime/core/device/Device.h"
#include "runtime/trainer/session/PromptOptions.h"
#include "support/Error.h"

namespace ftc {

/// A step's examples, or the evaluation set.
struct Work {
  size_t microBatches;
  /// For metrics.jsonl. The first, such as `tokens`, is the unit of speed.
  Json sizes;
};

struct ReferenceModel {
  /// All that decides its scores besides the tokens: weights and arithmetic.
  std::string identity;
  /// Called only if the cache doesn't have them.
  std::function<void()> load;
};

/// How examples enter and leave a model. It needs none of the training data.
class TaskFormat {
public:
  virtual ~TaskFormat() = default;

  /// What it read, in the form of `Identity::inputs`.
  virtual Json identifyInputs() const { return Json::object(); }

  /// The names and contents of files that an exported model needs.
  virtual std::map<std::string, std::string> getExportedFiles() const = 0;

  /// Prints the model's answers to the prompts.
  virtual void generate(Device &device, const PromptOptions &options) const {
    refuse("`generate` is for models of text");
  }
};

class Task {
public:
  virtual ~Task() = default;

  virtual size_t countTrainingExamples() const = 0;
  virtual bool hasEvaluationSet() const = 0;

  /// The distinct tokens of the training examples, in order.
  virtual std::vector<int32_t> listTrainingTokens() const { return {}; }

  /// A hash of each example of the training set, or of the evaluation set.
  virtual std::vector<uint64_t> listContents(bool evaluated) const = 0;
  /// Takes out the evaluation examples at these places, which rise.
  virtual void dropEvaluated(std::span<const size_t> places) = 0;

  /// Lines for the start-up summary.
  virtual std::string describe() const = 0;

  /// What it read, in the form of `Identity::inputs`.
  virtual Json identifyInputs() const = 0;

  virtual std::unique_ptr<TaskFormat> createFormat() const = 0;

  /// Refuses data that micro-batches of this size can't hold.
  virtual void setBounds(const Plan &plan) = 0;

  /// What a later run or command must know of how data met the model, or
  /// null. It is kept as `task` in run.json and in checkpoints.
  virtual Json getRecord() const { return nullptr; }

  /// Refuses, before the first step, batches that the model can't train on.
  virtual void checkBatches() const {}

  /// Has `model` score those training examples and the evaluation set, for a
  /// loss that reads `batch.reference`.
  virtual void scoreReference(Device &device, const ReferenceModel &model,
                              std::span<const size_t> examples) {}

  /// How many later steps it would like to hear of, through `expectStep`.
  virtual int64_t getLookahead() const { return 0; }
  virtual void expectStep(std::span<const size_t> examples, int64_t step) {}
  /// Follows the last launch of a step. While the device works, the task may
  /// give it the first micro-batch of the next, which `loadMicroBatch` then
  /// need not do.
  virtual void preload(Device &device) {}

  /// Each splits its examples into micro-batches, and gives the device their
  /// totals.
  virtual Work beginStep(Device &device, std::span<const size_t> examples,
                         int64_t step) = 0;
  virtual Work beginEvaluation(Device &device) = 0;

  /// Gives the device a micro-batch of the work begun last.
  virtual Counts loadMicroBatch(Device &device, size_t index) = 0;
  /// The example that holds a token, row or the like of a step's micro-batch,
  /// which was the last one loaded.
  virtual std::string describeEntry(size_t microBatch, std::string_view count,
                                    int64_t index) const = 0;

  /// The scores that it adds to an evaluation. One of a single class is named
  /// as in `dice/road`.
  virtual std::vector<std::string> getScoreNames() const { return {}; }
  /// What decides the best model, unless `eval.monitor` does.
  virtual std::string getDefaultMonitor() const { return "loss"; }

  /// Follows each micro-batch of an evaluation.
  virtual void scoreMicroBatch(Device &device, size_t index) {}
  /// Follows the last, and returns the scores as fields of the event.
  virtual Json finishEvaluation(Device &device) { return Json::object(); }
  /// Writes what the last evaluation has to show, to `stem` plus an extension.
  virtual void saveEvaluation(const std::filesystem::path &stem) const {}

  /// Writes the training examples to standard output.
  virtual void printExamples(bool asJson) const = 0;
  /// Writes them as files, if they are too large to print.
  virtual void writeExamples(const std::filesystem::path &folder) const {
    refuse("`data --to` writes images; for text, redirect standard output");
  }
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_TASK_H
