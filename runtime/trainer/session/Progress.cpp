//===- Progress.cpp - How far a run has come ------------------------------===//

#include "runtime/trainer/session/Progress.h"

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
  action("schedule_offset", progress.scheduleOffset);
  action("schedule_pace", progress.schedulePace);
  action("init_from", progress.origin);
  action("earlier_updates", progress.earlierUpdates);
  action("epoch_loss_sum", progress.epochLoss.sum);
  action("epoch_loss_count", progress.epochLoss.count);
  action("line_loss_sum", progress.lineLoss.sum);
  action("line_loss_count", progress.lineLoss.count);
  action("seconds", progress.seconds);
  action("epoch_start_seconds", progress.epochStartSeconds);
}

Json ftc::withoutTables(const Json &event) {
  Json rest;
  for (const auto &[name, value] : event.items())
    if (!value.is_structured())
      rest[name] = value;
  return rest;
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
  for (const char *event : {"first_eval", "last_eval", "best_eval"})
    json[event] = withoutTables(json[event]);
  return json;
}
