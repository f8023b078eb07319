//===- Scatter.cuh - A scatter that repeats bit for bit -------------------===//
//
// Each entry of the result belongs to one block. Each of its warps reads all
// the indices, 256 at a time, and adds its columns of the block's updates in
// their order. So a frequent index costs one trip to memory an update.
//
//===----------------------------------------------------------------------===//

#include "Lanes.cuh"

/// `result` is [Outer, Entries, Inner] and `updates` is [Outer, Updates,
/// Inner], of which `entries` and `count` are live.
template <long long Outer, long long Entries, long long Updates,
          long long Inner, typename T>
__device__ inline void scatterAdd(T *result, int entries, const T *updates,
                                  const int *indices, int count) {
  constexpr int width = Inner % 4 == 0 ? 4 : 1;
  const int lane = threadIdx.x % lanesPerWarp;
  if (entries == 0)
    return;

  // Any blocks beyond a power of two own nothing, which saves a division.
  int mask = 0;
  while (2 * mask + 2 <= gridDim.x)
    mask = 2 * mask + 1;

  // The loads of a batch fly at once, since most hold nothing for this block.
  constexpr int batch = 8;
  for (int start = 0; start < count; start += batch * lanesPerWarp) {
    auto loaded = collect<batch>([&](int part) {
      int update = start + part * lanesPerWarp + lane;
      return update < count ? max(min(indices[update], entries - 1), 0) : -1;
    });
#pragma unroll
    for (int part = 0; part < batch; ++part) {
      int index = loaded[part], first = start + part * lanesPerWarp;
      for (unsigned mine = __ballot_sync(
               allLanes, index >= 0 && (index & mask) == blockIdx.x);
           mine != 0; mine &= mine - 1) {
        int source = __ffs(mine) - 1;
        int entry = __shfl_sync(allLanes, index, source);
        for (long long outer = 0; outer < Outer; ++outer) {
          T *to = result + (outer * Entries + entry) * Inner;
          const T *from = updates + (outer * Updates + first + source) * Inner;
          for (int i = threadIdx.x * width; i < Inner; i += blockDim.x * width)
            store(to + i, load<width>(to + i) + load<width>(from + i));
        }
      }
    }
  }
}
