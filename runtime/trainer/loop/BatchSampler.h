//===- BatchSampler.h - The steps and epochs of a run ---------------------===//

#ifndef FTC_RUNTIME_TRAINER_LOOP_BATCHSAMPLER_H
#define FTC_RUNTIME_TRAINER_LOOP_BATCHSAMPLER_H

#include "runtime/trainer/session/Progress.h"
#include "support/settings/Settings.h"

namespace ftc {

/// Which examples each step takes, and how many steps there are.
class BatchSampler {
public:
  BatchSampler(const Settings &settings, size_t examples);

  std::vector<size_t> getNextExamples(const Progress &progress) const;

  /// Moves past the next step, and says whether it ended an epoch.
  bool advance(Progress &progress) const;

  /// The totals of the run if it goes on from `progress`. They hold even if
  /// earlier steps had another batch size.
  int64_t countSteps(const Progress &progress) const;
  int64_t countEpochs(const Progress &progress) const;

  int64_t getStepsPerEpoch() const { return (examples + batch - 1) / batch; }

private:
  /// The epoch and position of the next step. Data that has shrunk since a
  /// checkpoint may end before that one's position.
  std::pair<int64_t, int64_t> locate(const Progress &progress) const;
  int64_t countStepsLeftInEpoch(const Progress &progress) const;

  int64_t examples, batch;
  uint64_t seed;
  bool shuffle;
  std::optional<int64_t> mostEpochs, mostSteps;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOOP_BATCHSAMPLER_H
