//===- Bucket.h - The passes that one graph serves ------------------------===//

#ifndef FTC_RUNTIME_CUDA_BUCKET_H
#define FTC_RUNTIME_CUDA_BUCKET_H

#include "runtime/device/Plan.h"

namespace ftc::cuda {

/// All that the host decides about a pass's launches.
struct Bucket {
  Counts padded;
  /// From `CudnnAttention::fillTables`.
  uint64_t attention = 0;

  auto operator<=>(const Bucket &) const = default;
};

/// Rounds each count up to a multiple of 64, or to its bound. Tokens and rows
/// gain less than 1/32 of the tokens, once there are 2,048 of those. Images
/// are not padded.
Counts padCounts(const Counts &live, const Counts &bounds);

/// Zeroes the counts that no launch of `function` follows.
Counts keepUsedCounts(const Counts &counts,
                      const std::vector<Launch> &function);

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CUDA_BUCKET_H
