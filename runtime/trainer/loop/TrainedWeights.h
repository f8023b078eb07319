//===- TrainedWeights.h - Which of a run's weights a command uses ---------===//

#ifndef FTC_RUNTIME_TRAINER_LOOP_TRAINEDWEIGHTS_H
#define FTC_RUNTIME_TRAINER_LOOP_TRAINEDWEIGHTS_H

#include "runtime/trainer/session/Engine.h"
#include "runtime/trainer/session/Session.h"

namespace ftc {

struct TrainedWeights {
  /// Its `step` is that of the weights.
  Progress progress;
  /// If they are those of best/: why. Otherwise null.
  Json evaluation;
};

/// Loads the weights that `--resume` or `--init-from` names, or else the run's
/// best, or else its furthest, and says which. Empty if there are none.
std::optional<TrainedWeights> loadTrainedWeights(const Session &session);

/// As that, but falls back on the base model.
Progress loadWeightsToUse(const Session &session);

/// At the start of a run, has the adapter train the rows of each token in the
/// data that the base can't tell from unused ones. Otherwise an end of turn
/// among them would never be likelier than they are.
void trainUntrainedTokens(const Session &session);

/// After a resume, makes best/ the model that `progress` calls best, if that
/// can still be had, and says whether it could. It may change the device's
/// weights.
bool restoreBest(const Session &session, const Exporter &exporter,
                 const Checkpoint &start, const Progress &progress);

/// Says what rounding to 16 bits did to the evaluation of the device's weights,
/// which `model` was exported from. It leaves the rounded ones on the device.
void reportRounding(const Session &session, Engine &engine,
                    const std::filesystem::path &model);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOOP_TRAINEDWEIGHTS_H
