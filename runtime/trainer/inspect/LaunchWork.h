//===- LaunchWork.h - The arithmetic and the bytes of a launch ------------===//

#ifndef FTC_RUNTIME_TRAINER_INSPECT_LAUNCHWORK_H
#define FTC_RUNTIME_TRAINER_INSPECT_LAUNCHWORK_H

#include "runtime/trainer/inspect/Origins.h"

namespace ftc {

/// Of live elements alone. Each tensor counts once, even if it stays in cache,
/// and `exp` is one operation, as `+` is.
struct LaunchWork {
  double flops = 0, bytes = 0;
};

/// `positions` are those of the micro-batch's tokens, for attention.
LaunchWork countWork(const Origins &origins, const Launch &launch,
                     const Counts &counts, std::span<const int32_t> positions);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_INSPECT_LAUNCHWORK_H
