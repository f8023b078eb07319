//===- StepWork.h - What one rank does in a step --------------------------===//

#ifndef FTC_TOOLS_FTC_PLANNER_STEPWORK_H
#define FTC_TOOLS_FTC_PLANNER_STEPWORK_H

#include "tools/ftc/planner/MemorySearch.h"

namespace ftc {

/// For examples that are all of the greatest length.
struct StepWork {
  int64_t microBatches = 0;
  /// The trained rows whose logits are held at once.
  int64_t lossChunk = 0;
  /// Those that are recomputed are among `flops`.
  double flops = 0, recomputedFlops = 0;
  /// With every micro-batch full.
  double movedBytes = 0, communicatedBytes = 0, flopsPerByte = 0;
  /// Those of `movedBytes` that aren't offloaded, by what moves them.
  double libraryBytes = 0, kernelBytes = 0;
};

StepWork countStepWork(const ImportedRecipe &recipe, const MemoryPlan &plan);

} // namespace ftc

#endif // FTC_TOOLS_FTC_PLANNER_STEPWORK_H
