//===- ReferenceScores.h - What the reference model makes of a set --------===//
//
// They are worked out before the run's own weights are loaded, in the same
// memory and by the same kernels. So the reference takes no room in training,
// and a model that equals it gets rewards of zero.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_REFERENCESCORES_H
#define FTC_RUNTIME_TASKS_TEXT_REFERENCESCORES_H

#include "runtime/tasks/text/MicroBatches.h"
#include "runtime/trainer/session/Task.h"

#include <functional>

namespace ftc {

class ReferenceScores {
public:
  /// Scores those examples of `data`, from where the cache's scores end. On a
  /// signal it adds its work to the cache, and ends the process.
  void obtain(Device &device, const ReferenceModel &model, const Dataset &data,
              std::span<const size_t> examples);

  /// Gives the device `batch/reference` for a micro-batch.
  void load(Device &device, const Dataset &data,
            std::span<const size_t> microBatch);

private:
  void compute(Device &device, const Dataset &data,
               std::span<const size_t> examples,
               const std::function<void()> &save);
  /// Each rank scores one of the micro-batches, and all keep the results.
  void computeRound(Device &device, const Dataset &data,
                    std::span<const MicroBatch> microBatches);

  /// The log-probability of each trained token, as a float.
  std::optional<Spool> scores;
  /// Where each example's begin.
  std::vector<size_t> starts;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_REFERENCESCORES_H
