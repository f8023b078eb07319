//===- Bucket.cpp - The passes that one graph serves ----------------------===//

#include "runtime/cuda/Bucket.h"

#include <bit>

using namespace ftc;

Counts cuda::padCounts(const Counts &live, const Counts &bounds) {
  // A pass has few images, and most passes have the same number.
  if (bounds.tokens == 0)
    return live;
  constexpr int64_t finest = 64;
  // Rows step as tokens do, since their waste matters as a share of the pass.
  int64_t step =
      std::max<int64_t>(std::bit_floor(uint64_t(live.tokens)) / 32, finest);
  auto pad = [&](int64_t Counts::*count, int64_t unit) {
    return std::min((live.*count + unit - 1) / unit * unit, bounds.*count);
  };
  return {pad(&Counts::tokens, step), pad(&Counts::rows, step),
          pad(&Counts::examples, finest),
          // Coarser, since no library works on keys.
          pad(&Counts::keys,
              std::max<int64_t>(std::bit_floor(uint64_t(live.keys)), finest))};
}

Counts cuda::keepUsedCounts(const Counts &counts,
                            const std::vector<Launch> &function) {
  Counts used;
  auto keep = [&](const Extent &extent) {
    if (extent.count)
      used.*extent.count = counts.*extent.count;
  };
  for (const Launch &launch : function) {
    if (const auto *call = std::get_if<KernelLaunch>(&launch))
      std::ranges::for_each(call->extents, keep);
    if (const auto *call = std::get_if<ConvolutionLaunch>(&launch))
      keep(call->examples);
    if (const auto *product = std::get_if<ProductLaunch>(&launch))
      std::ranges::for_each(std::array{product->m, product->n, product->k},
                            keep);
  }
  return used;
}
