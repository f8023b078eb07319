//===- Progress.h - How far a run has come --------------------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_PROGRESS_H
#define FTC_RUNTIME_TRAINER_SESSION_PROGRESS_H

#include "support/settings/Settings.h"

namespace ftc {

/// A running mean of losses.
struct MeanLoss {
  double sum = 0;
  int64_t count = 0;

  void add(double loss) {
    sum += loss;
    ++count;
  }
  /// NaN if there were none.
  double get() const { return sum / double(count); }
};

/// How long a metric has gone without a gain that is large enough to count.
struct Plateau {
  /// The value at the last such gain, or null.
  Json reference;
  int64_t evaluations = 0;
};

/// An evaluation's event, less what grows with the square of the classes. That
/// is all that a checkpoint keeps of it.
Json withoutTables(const Json &event);

/// The loop's whole state. Nothing random needs saving: order and dropout are
/// functions of the seed and of these numbers.
struct Progress {
  static Progress fromJson(const Json &json);
  Json toJson() const;

  /// How often the optimizer's state has been updated.
  int64_t countUpdates() const { return earlierUpdates + step - skippedSteps; }

  /// Where the schedule stands after so many steps.
  double toScheduleSteps(int64_t steps) const {
    return scheduleOffset + schedulePace * double(steps);
  }

  /// Steps taken, with those skipped.
  int64_t step = 0;
  /// Whole epochs done, and examples done in the current one.
  int64_t epoch = 0, position = 0;
  int64_t skippedSteps = 0, skippedInARow = 0;

  /// The next step's loss scale, or 0 outside f16, and how many steps in a row
  /// were applied with it.
  double lossScale = 0;
  int64_t lossScaleStreak = 0;
  /// Those of the skipped steps that lowered the scale. They are no fault, so
  /// `skippedInARow` leaves them out.
  int64_t overflowedSteps = 0;

  /// What this step still owes metrics.jsonl, if a signal cut it short.
  bool evaluationIsDue = false, epochEventIsDue = false;
  /// Evaluation events, or null.
  Json firstEvaluation, lastEvaluation, bestEvaluation;
  /// The step of the newest checkpoint that was the best model when it was
  /// saved, or -1.
  int64_t bestCheckpoint = -1;
  /// For early stopping, and for a schedule that acts on `plateaus`.
  Plateau stopping, plateau;
  int64_t plateaus = 0;
  /// The schedule counts in steps of the batch that the run began with.
  double scheduleOffset = 0, schedulePace = 1;

  /// The `source` and `hash` of the weights that `--init-from` gave, or null.
  Json origin;
  /// The updates behind the optimizer state that came with them.
  int64_t earlierUpdates = 0;

  MeanLoss epochLoss, lineLoss;
  /// Wall time, over all the processes that worked on the run.
  double seconds = 0, epochStartSeconds = 0;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_PROGRESS_H
