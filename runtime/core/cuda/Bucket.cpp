//===- Bucket.cpp - The micro-batches that one graph serves ---------------===//

#include "runtime/core/cuda/Bucket.h"

#include <bit>

using namespace ftc;
using namespace ftc::cuda;

Counts cuda::padCounts(const Counts &live, const Counts &bounds) {
  // A micro-batch has few images, and most micro-batches have the same number.
  if (bounds.tokens == 0)
    return live;
  constexpr int64_t finest = 64;
  // Rows step as tokens do, since their waste matters as a share of the
  // micro-batch. Larger micro-batches vary less, since each is a sum of more
  // examples.
  auto power = int64_t(std::bit_floor(uint64_t(live.tokens)));
  int64_t step =
      std::max(std::clamp<int64_t>(power / 8, finest, 256), power / 32);
  auto pad = [&](int64_t Counts::*count, int64_t unit) {
    return std::min((live.*count + unit - 1) / unit * unit, bounds.*count);
  };
  return {pad(&Counts::tokens, step), pad(&Counts::rows, step),
          pad(&Counts::examples, finest),
          // Coarser, since no library works on keys.
          pad(&Counts::keys,
              std::max<int64_t>(std::bit_floor(uint64_t(live.keys)), finest))};
}

Counts Segment::keepUsed(const Counts &counts) const {
  return {used.tokens * counts.tokens, used.rows * counts.rows,
          used.examples * counts.examples, used.keys * counts.keys};
}

/// Sets each count that `launch` follows to 1.
static Counts markUsed(const Launch &launch, Counts used) {
  auto mark = [&](const Extent &extent) {
    if (extent.count)
      used.*extent.count = 1;
  };
  if (const auto *call = std::get_if<KernelLaunch>(&launch))
    std::ranges::for_each(call->extents, mark);
  if (const auto *call = std::get_if<ConvolutionLaunch>(&launch))
    mark(call->examples);
  if (const auto *product = std::get_if<ProductLaunch>(&launch))
    std::ranges::for_each(
        std::array{product->m, product->n, product->k, product->batch}, mark);
  return used;
}

std::vector<Segment>
cuda::splitIntoSegments(std::span<const Launch> function,
                        const std::function<bool(const Launch &)> &variesMore) {
  auto isMixed = [](const Counts &used) { return used.tokens && used.rows; };
  std::vector<Segment> segments;
  for (const Launch &launch : function) {
    Counts own = markUsed(launch, {});
    Segment alone{{&launch, 1}, !isMixed(own) && !variesMore(launch), own};
    if (segments.empty() || !alone.isCaptured || !segments.back().isCaptured ||
        isMixed(markUsed(launch, segments.back().used))) {
      segments.push_back(alone);
      continue;
    }
    Segment &last = segments.back();
    last.launches = {last.launches.data(), last.launches.size() + 1};
    last.used = markUsed(launch, last.used);
  }
  return segments;
}
