// Small kernels, right and wrong, for the tests of the shim itself.

extern "C" __global__ void __launch_bounds__(64) collectives(int *out) {
  int lane = threadIdx.x % 32;
  int *mine = out + threadIdx.x * 7;
  mine[0] = __shfl_xor_sync(allLanes, int(threadIdx.x), 5);
  mine[1] = __shfl_sync(allLanes, int(threadIdx.x), 3, 8);
  mine[2] = __shfl_down_sync(allLanes, int(threadIdx.x), 2, 16);
  mine[3] = __ffs(__ballot_sync(allLanes, threadIdx.x % 37 == 9));
  mine[4] = __syncthreads_count(lane < 3);
  if (lane < 16)
    mine[5] = __shfl_sync(0x0000ffff, lane, 15);
  else
    mine[5] = __shfl_sync(0xffff0000, lane, 16);
  mine[6] = simt::exchange(Vec<int, 2>{lane, -lane})[31 - lane][1];
}

extern "C" __global__ void __launch_bounds__(128)
    scale(Count rows, const bf16 *x, f16 *y, float factor) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows.padded)
    y[i] = convert<f16>(i < rows.live() ? convert<float>(x[i]) * factor : 0.f);
}

extern "C" __global__ void __launch_bounds__(64)
    mirror(float *x, int withBarrier, int shift) {
  __shared__ float tile[64];
  float *view = tile + shift;
  view[threadIdx.x] = x[threadIdx.x];
  if (withBarrier)
    __syncthreads();
  x[threadIdx.x] = view[63 - threadIdx.x];
}

extern "C" __global__ void __launch_bounds__(1) stale(float *x) {
  __shared__ float fixed;
  float *dynamic = reinterpret_cast<float *>(getDynamicShared());
  x[2 * blockIdx.x] = fixed;
  x[2 * blockIdx.x + 1] = *dynamic;
  fixed = *dynamic = 1;
}

extern "C" __global__ void __launch_bounds__(1)
    move(const float *from, int fromIndex, float *to, int toIndex) {
  store<4>(to + toIndex, load<4>(from + fromIndex));
}

extern "C" __global__ void __launch_bounds__(2) lastBlockWins(int *x) {
  *x = blockIdx.x;
}

extern "C" __global__ void __launch_bounds__(64) diverge(int way) {
  bool isFirst = threadIdx.x == 0;
  if (way == 0 && !isFirst)
    __syncthreads();
  if (way == 1 && isFirst)
    __syncthreads();
  if (way == 1 && !isFirst)
    __syncthreads();
  if (way == 2 && isFirst)
    __syncwarp();
  if (way == 2)
    __syncthreads();
  if (way == 3 && !isFirst)
    simt::exchange(0);
  if (way == 4)
    __syncwarp(1);
}
