//===- Reduce.cuh - Sums and maxima, in a fixed order ---------------------===//

#include "Lanes.cuh"

struct Sum {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Max {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return maximum(a, b);
  }
};

template <typename T, int N, typename Combine>
__device__ inline T reduceLanes(Vec<T, N> x, Combine combine) {
  T total = x[0];
#pragma unroll
  for (int i = 1; i < N; ++i)
    total = combine(total, x[i]);
  return total;
}

/// Over each `Size` neighbouring threads. The whole warp must call it.
template <int Size, typename T, typename Combine>
__device__ inline T reduceCluster(T x, Combine combine) {
#pragma unroll
  for (int distance = Size / 2; distance > 0; distance /= 2)
    x = combine(x, __shfl_xor_sync(allLanes, x, distance));
  return x;
}

template <int Size, typename T, int N, typename Combine>
__device__ inline Vec<T, N> reduceCluster(Vec<T, N> x, Combine combine) {
  return collect<N>([&](int i) { return reduceCluster<Size>(x[i], combine); });
}

/// Over the block, all of which must call it. Only thread 0 gets the result.
template <typename T, typename Combine>
__device__ inline T reduceBlock(T x, Combine combine) {
  __shared__ T ofWarps[1024 / lanesPerWarp];
  x = reduceCluster<lanesPerWarp>(x, combine);
  // Thread 0 may still be reading what the last call left.
  __syncthreads();
  if (threadIdx.x % lanesPerWarp == 0)
    ofWarps[threadIdx.x / lanesPerWarp] = x;
  __syncthreads();
  if (threadIdx.x == 0)
    for (unsigned warp = 1; warp < blockDim.x / lanesPerWarp; ++warp)
      x = combine(x, ofWarps[warp]);
  return x;
}
