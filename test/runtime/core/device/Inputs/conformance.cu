// The kernels of TestPlan.h, for the simulated GPU.

#include "passes/emit/cuda/prelude/Base.cuh"

extern "C" __global__ void __launch_bounds__(32)
    add(Count count, const float *from, float *to) {
  for (int i = blockIdx.x * 32 + threadIdx.x; i < count.padded; i += gridDim.x * 32)
    to[i] = i < count.live() ? to[i] + from[i] : 0;
}

extern "C" __global__ void __launch_bounds__(32)
    sum(Count count, const float *from, double *to) {
  if (blockIdx.x == 0 && threadIdx.x == 0)
    for (int i = 0; i < count.live(); ++i)
      *to += from[i];
}

// C = A' B
extern "C" __global__ void __launch_bounds__(32)
    fallback(const float *a, const float *b, float *c, int m, int n, int k, int lda,
         int ldb, int ldc, int accumulate) {
  for (int at = blockIdx.x * 32 + threadIdx.x; at < m * n; at += gridDim.x * 32) {
    int row = at / n, column = at % n;
    float total = accumulate ? c[row * ldc + column] : 0;
    for (int i = 0; i < k; ++i)
      total += a[i * lda + row] * b[i * ldb + column];
    c[row * ldc + column] = total;
  }
}

SIMT_MODULE(SIMT_KERNEL(add, 32, -1, -1, -1), SIMT_KERNEL(sum, 32, -1, -1, -1),
            SIMT_KERNEL(fallback, 32, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1))
