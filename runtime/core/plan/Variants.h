//===- Variants.h - A function, less what a micro-batch can skip ----------===//

#ifndef FTC_RUNTIME_CORE_PLAN_VARIANTS_H
#define FTC_RUNTIME_CORE_PLAN_VARIANTS_H

#include "runtime/core/plan/Plan.h"

namespace ftc {

/// Adds `accumulate.early`, for the micro-batches before a step's last. Then
/// adds `NAME.idle` for each function of a micro-batch: its collectives alone,
/// with which a rank that has run out of examples serves the others.
void addVariants(Plan &plan);

} // namespace ftc

#endif // FTC_RUNTIME_CORE_PLAN_VARIANTS_H
