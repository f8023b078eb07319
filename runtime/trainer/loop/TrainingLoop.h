//===- TrainingLoop.h - From a starting point to the model ----------------===//

#ifndef FTC_RUNTIME_TRAINER_LOOP_TRAININGLOOP_H
#define FTC_RUNTIME_TRAINER_LOOP_TRAININGLOOP_H

#include "runtime/trainer/checkpoint/CheckpointWriter.h"
#include "runtime/trainer/dashboards/Dashboards.h"
#include "runtime/trainer/logging/MetricsLog.h"
#include "runtime/trainer/loop/LossScaler.h"
#include "runtime/trainer/loop/Reporter.h"

namespace ftc {

class TrainingLoop {
public:
  /// Starts from `checkpoint`, or else from `--init-from` or the base model.
  TrainingLoop(Session &session, std::optional<Checkpoint> checkpoint);

  /// Returns the exit status.
  int run();

private:
  void checkDiskSpace() const;
  /// Makes best/ and its score those of the history that the run goes on from.
  void resumeBest();
  void loadWeights();
  void openOutputs();

  bool isOver() const {
    return progress.step >= totalSteps || monitor.isOutOfPatience(progress);
  }
  /// Every rank goes by the first one's clock.
  bool isDue(const Timetable &times) const;
  /// What only the first rank does: all writing to the run's folder.
  void onFirstRank(const std::function<void()> &action) const {
    session.device->onFirstRank(action);
  }
  void log(const Json &event) {
    if (metrics)
      metrics->write(event);
  }
  void announceSteps();
  double countWarmUpSteps() const;

  /// A signal makes these return early.
  void takeStep();
  void concludeStep();

  /// One of these follows a skipped step, and may end the run.
  void noteOverflow(const Measurement &step);
  void noteFault(const Measurement &step);
  /// Says where a step stopped being finite.
  void replay(const Measurement &step);

  void recordEvaluation(const Measurement &evaluation);
  void recordEpoch();
  /// The fields that run.json and a manifest share.
  Json describeRun() const;
  void writeRecord(bool complete);
  /// The first may return before the checkpoint is on the disk.
  void beginCheckpoint();
  void saveCheckpoint();
  /// Before an error that every rank meets, since the first to report it ends
  /// the others.
  void finishCheckpoint() {
    onFirstRank([&] { checkpoints.finish(); });
  }
  void updateClock() { progress.seconds = earlierSeconds + clock.seconds(); }

  Session &session;
  const std::optional<Checkpoint> start;
  const BatchSampler sampler;
  Progress progress;
  /// They differ once the run has changed its batch.
  const int64_t totalSteps, scheduleSteps;
  const LossScaler scaler;
  const Monitor monitor;
  Engine engine;
  Reporter reporter;
  Dashboards dashboards;
  const Exporter exporter;
  Timetable evaluationTimes, checkpointTimes;
  CheckpointWriter checkpoints;
  std::optional<MetricsLog> metrics;
  /// The checkpoint of the present state, if one has been begun.
  std::optional<std::filesystem::path> saved;
  const double earlierSeconds;
  Stopwatch clock;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOOP_TRAININGLOOP_H
