//===- Arithmetic.cuh - What the fallbacks compute in ---------------------===//

#include "Base.cuh"

namespace fallbacks {

template <bool condition, typename Then, typename Else>
struct Choose {
  using Type = Then;
};
template <typename Then, typename Else>
struct Choose<false, Then, Else> {
  using Type = Else;
};

/// The type in which sums of T are kept.
template <typename T>
using RealFor = typename Choose<sizeof(T) == 8, double, float>::Type;

__device__ inline float multiplyAdd(float a, float b, float c) {
  return fmaf(a, b, c);
}
__device__ inline double multiplyAdd(double a, double b, double c) {
  return fma(a, b, c);
}

/// The longest run of T that divides `length` and fits one 16-byte access.
template <typename T>
__device__ constexpr int getRunLength(int length) {
  int run = 16 / sizeof(T);
  while (length % run)
    run /= 2;
  return run;
}

__device__ inline int getLane() { return threadIdx.x % lanesPerWarp; }
__device__ inline int getWarp() { return threadIdx.x / lanesPerWarp; }
__device__ inline int divideUp(int a, int b) { return (a + b - 1) / b; }

} // namespace fallbacks
