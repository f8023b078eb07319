//===- Reporter.h - What a person watching a run sees ---------------------===//

#ifndef FTC_RUNTIME_TRAINER_LOOP_REPORTER_H
#define FTC_RUNTIME_TRAINER_LOOP_REPORTER_H

#include "runtime/trainer/logging/LineFormat.h"
#include "runtime/trainer/loop/BatchSampler.h"
#include "runtime/trainer/loop/Timetable.h"
#include "runtime/trainer/session/Engine.h"
#include "runtime/trainer/session/Session.h"
#include "support/ProgressBar.h"

namespace ftc {

class Reporter {
public:
  /// Refuses a `log.line` that can't be formatted.
  Reporter(const Session &session, const BatchSampler &sampler,
           const Monitor &monitor, Progress &progress);

  /// `origin` is where the weights came from, and `firstStep` the next step.
  void reportStart(std::string_view origin, const Work &firstStep) const;

  /// The `log.line` of step 0, with the loss of the untrained weights on the
  /// first step's examples.
  void reportStepZero(const Measurement &firstStep);
  void reportStep(const Work &work, const Json &event);
  void reportEvaluation(const Json &event, bool isBest) const;
  void reportEarlyStop() const;
  void reportEnd() const;

private:
  LineFields getFields(const Json &metrics) const;
  void noteExtraMicroBatches(const Work &work);
  void reportOutcome() const;

  const Session &session;
  const Monitor &monitor;
  Progress &progress;
  const int64_t totalSteps, totalEpochs, stepsPerEpoch;
  std::optional<std::string> line;
  Timetable lineTimes;
  /// The last step's event, unless its line has been printed.
  Json unprinted;
  /// It starts with the first step, so that its estimate leaves out start-up.
  std::optional<ProgressBar> bar;
  double amountDone = 0, secondsTaken = 0;
  bool notedExtraMicroBatches = false;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOOP_REPORTER_H
