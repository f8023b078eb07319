//===- Progress.cpp - How far a run has come ------------------------------===//

#include "runtime/trainer/Progress.h"

#include "runtime/data/Order.h"

using namespace ftc;

/// Names the fields as checkpoints do, for both reading and writing.
static void forEachField(auto &progress, auto action) {
  action("step", progress.step);
  action("epoch", progress.epoch);
  action("position", progress.position);
  action("skipped_steps", progress.skippedSteps);
  action("skipped_in_a_row", progress.skippedInARow);
  action("loss_scale", progress.lossScale);
  action("loss_scale_streak", progress.lossScaleStreak);
  action("overflowed_steps", progress.overflowedSteps);
  action("eval_due", progress.evaluationIsDue);
  action("epoch_event_due", progress.epochEventIsDue);
  action("first_eval", progress.firstEvaluation);
  action("last_eval", progress.lastEvaluation);
  action("best_eval", progress.bestEvaluation);
  action("best_checkpoint", progress.bestCheckpoint);
  action("stopping_reference", progress.stopping.reference);
  action("stopping_evals", progress.stopping.evaluations);
  action("plateau_reference", progress.plateau.reference);
  action("plateau_evals", progress.plateau.evaluations);
  action("plateaus", progress.plateaus);
  action("init_from", progress.origin);
  action("earlier_updates", progress.earlierUpdates);
  action("epoch_loss_sum", progress.epochLoss.sum);
  action("epoch_loss_count", progress.epochLoss.count);
  action("line_loss_sum", progress.lineLoss.sum);
  action("line_loss_count", progress.lineLoss.count);
  action("seconds", progress.seconds);
  action("epoch_start_seconds", progress.epochStartSeconds);
}

Progress Progress::fromJson(const Json &json) {
  Progress progress;
  forEachField(progress, [&]<typename T>(const char *name, T &field) {
    if (json.contains(name))
      field = json[name].get<T>();
  });
  return progress;
}

Json Progress::toJson() const {
  Json json;
  forEachField(
      *this, [&](const char *name, const auto &field) { json[name] = field; });
  return json;
}

Course::Course(const Settings &settings, size_t examples)
    : examples(int64_t(examples)),
      batch(std::min(settings.getInteger("train.batch"), this->examples)),
      seed(settings.getInteger("train.seed")),
      shuffle(settings.getBool("data.shuffle")),
      mostEpochs(settings.findInteger("train.epochs")),
      mostSteps(settings.findInteger("train.steps")) {
  if (!mostEpochs && !mostSteps)
    mostEpochs = 1;
}

std::pair<int64_t, int64_t> Course::locate(const Progress &progress) const {
  if (progress.position >= examples)
    return {progress.epoch + 1, 0};
  return {progress.epoch, progress.position};
}

std::vector<size_t> Course::getNextExamples(const Progress &progress) const {
  DataOrder order{size_t(examples), size_t(batch), seed, shuffle};
  auto [epoch, first] = locate(progress);
  std::vector<size_t> indices;
  for (int64_t i = first; i < std::min(first + batch, examples); ++i)
    indices.push_back(order.exampleAt(epoch, i));
  return indices;
}

bool Course::advance(Progress &progress) const {
  auto [epoch, first] = locate(progress);
  bool endsEpoch = first + batch >= examples;
  ++progress.step;
  progress.epoch = epoch + endsEpoch;
  progress.position = endsEpoch ? 0 : first + batch;
  return endsEpoch;
}

int64_t Course::countStepsLeftInEpoch(const Progress &progress) const {
  return (examples - locate(progress).second + batch - 1) / batch;
}

int64_t Course::countSteps(const Progress &progress) const {
  int64_t total = mostSteps.value_or(INT64_MAX);
  if (mostEpochs) {
    // Wide, since a huge number of epochs is a way to say "no limit".
    __int128 laterEpochs = *mostEpochs - locate(progress).first - 1;
    total = std::min<__int128>(total, progress.step +
                                          countStepsLeftInEpoch(progress) +
                                          laterEpochs * getStepsPerEpoch());
  }
  return std::max(total, progress.step);
}

int64_t Course::countEpochs(const Progress &progress) const {
  int64_t later =
      countSteps(progress) - progress.step - countStepsLeftInEpoch(progress);
  int64_t laterEpochs = later > 0 ? (later - 1) / getStepsPerEpoch() + 1 : 0;
  return locate(progress).first + 1 + laterEpochs;
}
