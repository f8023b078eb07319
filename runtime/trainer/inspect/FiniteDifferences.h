//===- FiniteDifferences.h - Gradients against the loss itself ------------===//

#ifndef FTC_RUNTIME_TRAINER_INSPECT_FINITEDIFFERENCES_H
#define FTC_RUNTIME_TRAINER_INSPECT_FINITEDIFFERENCES_H

#include "runtime/trainer/selftest/SyntheticStep.h"

namespace ftc {

/// Moves some elements of every parameter at once, and compares the loss's
/// change with the gradient that the device holds for a micro-batch of `size`.
/// That takes f64. Gives `error` and `limit`, and beyond that a `parameter` at
/// fault.
Json checkFiniteDifferences(SyntheticStep &step, int64_t size);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_INSPECT_FINITEDIFFERENCES_H
