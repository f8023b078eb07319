//===- LaunchWork.h - The arithmetic and the bytes of a launch ------------===//

#ifndef FTC_RUNTIME_INSPECT_LAUNCHWORK_H
#define FTC_RUNTIME_INSPECT_LAUNCHWORK_H

#include "runtime/inspect/Origins.h"

namespace ftc {

/// Of live elements alone. Each tensor counts once, even if it stays in cache,
/// and `exp` is one operation, as `+` is.
struct LaunchWork {
  double flops = 0, bytes = 0;
};

/// `queryWidth` counts the elements of all heads.
double countAttentionFlops(bool backward, int64_t queryWidth, int64_t window,
                           std::span<const int32_t> positions);

/// `positions` are those of the pass's tokens, for attention.
LaunchWork countWork(const Origins &origins, const Launch &launch,
                     const Counts &counts, std::span<const int32_t> positions);

} // namespace ftc

#endif // FTC_RUNTIME_INSPECT_LAUNCHWORK_H
