//===- Scatter.cuh - A scatter that repeats bit for bit -------------------===//
//
// Each entry of the result belongs to one block. Each of its warps reads all
// the indices, 32 at a time, and adds its columns of the block's updates in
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

  for (int first = 0; first < count; first += lanesPerWarp) {
    bool isLive = first + lane < count;
    int index = isLive ? max(min(indices[first + lane], entries - 1), 0) : 0;
    for (unsigned mine =
             __ballot_sync(allLanes, isLive && index % gridDim.x == blockIdx.x);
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
