//===- Bucket.h - The micro-batches that one graph serves -----------------===//

#ifndef FTC_RUNTIME_CORE_CUDA_BUCKET_H
#define FTC_RUNTIME_CORE_CUDA_BUCKET_H

#include "runtime/core/plan/Plan.h"

#include <functional>
#include <span>

namespace ftc::cuda {

/// A micro-batch's counts. What a graph holds depends on the padded ones alone.
struct Bucket {
  Counts live, padded;
};

/// Rounds each count up to a multiple of 64, or to its bound. Elements and
/// selections gain less than 1/8 of the elements from 512 of those on, and less
/// than 1/32 from 8,192 on. Data with no such elements are not padded.
Counts padCounts(const Counts &live, const Plan &plan);

/// Neighbouring launches of a function. The elements and a selection of them
/// vary apart, so a graph of a whole micro-batch would seldom be used again,
/// but one of a segment is.
struct Segment {
  /// Zeroes the counts that none of the launches follows.
  Counts keepUsed(const Counts &counts) const;

  std::span<const Launch> launches;
  /// False for a launch that is never captured.
  bool isCaptured;
  /// 1 for each count that a launch follows.
  Counts used;
};

/// No captured segment follows two counts of those kinds, or holds a launch
/// that `variesMore` than the padded counts do.
std::vector<Segment>
splitIntoSegments(const Plan &plan, std::span<const Launch> function,
                  const std::function<bool(const Launch &)> &variesMore);

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_BUCKET_H
