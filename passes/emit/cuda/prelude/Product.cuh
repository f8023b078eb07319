//===- Product.cuh - A matrix product, for when cuBLASLt declines ---------===//
//
// A block sums a square of C over slices of the inner dimension, and each of
// its threads keeps 8x4 of those sums in registers. Global memory is accessed
// element by element, so that any alignment will do.
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.cuh"

namespace fallbacks {

constexpr int productThreads = 128, productSide = 64, productDepth = 16;

/// A or B, as a function of [outer, inner]. A slice of it waits in registers
/// while the block works on the one before, so the loads overlap the
/// arithmetic.
template <typename T, bool innerIsContiguous, typename Read>
struct Factor {
  using Real = RealFor<T>;
  /// The padding spreads the stores of a contiguous inner axis over the banks.
  using Slice = Real[productDepth][productSide + 4];
  static constexpr int perThread = productSide * productDepth / productThreads;

  Read read;
  int outerSize, innerSize;
  T waiting[perThread];

  __device__ void request(int firstOuter, int firstInner) {
#pragma unroll
    for (int i = 0; i < perThread; ++i) {
      int outer = firstOuter + getOuter(i);
      int inner = firstInner + getInner(i);
      waiting[i] = convert<T>(0.0f);
      if (outer < outerSize && inner < innerSize)
        waiting[i] = read(outer, inner);
    }
  }

  __device__ void publish(Slice &slice) const {
#pragma unroll
    for (int i = 0; i < perThread; ++i)
      slice[getInner(i)][getOuter(i)] = convert<Real>(waiting[i]);
  }

private:
  // Neighbouring threads take neighbours in memory.
  __device__ static int getOuter(int i) {
    unsigned index = i * productThreads + threadIdx.x;
    return innerIsContiguous ? index / productDepth : index % productSide;
  }
  __device__ static int getInner(int i) {
    unsigned index = i * productThreads + threadIdx.x;
    return innerIsContiguous ? index % productDepth : index / productSide;
  }
};

/// Gives `write(i, j, sum)` the sum of `readA(i, l) * readB(j, l)` over l < k.
/// A factor is `contiguous` if neighbours along l are neighbours in memory.
template <typename Input, bool contiguousA, bool contiguousB, int sharedBytes,
          typename ReadA, typename ReadB, typename Write>
__device__ inline void multiplyFactors(int m, int n, int k, ReadA readA,
                                       ReadB readB, Write write,
                                       int firstSquare = blockIdx.x) {
  using Real = RealFor<Input>;
  constexpr int rows = 8, columns = 4, threadsAcross = productSide / columns;
  Factor<Input, contiguousA, ReadA> left{readA, m, k};
  Factor<Input, contiguousB, ReadB> right{readB, n, k};
  struct Shared {
    typename Factor<Input, true, ReadA>::Slice left, right;
  };
  static_assert(sizeof(Shared) <= sharedBytes);
  auto &shared = *reinterpret_cast<Shared *>(getDynamicShared());
  int row = threadIdx.x / threadsAcross * rows;
  int column = threadIdx.x % threadsAcross * columns;

  int across = divideUp(n, productSide);
  int squares = divideUp(m, productSide) * across;
  for (int square = firstSquare; square < squares; square += gridDim.x) {
    int top = square / across * productSide;
    int side = square % across * productSide;
    Real sums[rows][columns] = {};
    left.request(top, 0);
    right.request(side, 0);
    for (int done = 0; done < k; done += productDepth) {
      __syncthreads();
      left.publish(shared.left);
      right.publish(shared.right);
      __syncthreads();
      left.request(top, done + productDepth);
      right.request(side, done + productDepth);
#pragma unroll
      for (int inner = 0; inner < productDepth; ++inner) {
        auto x = load<rows>(&shared.left[inner][row]);
        auto y = load<columns>(&shared.right[inner][column]);
#pragma unroll
        for (int i = 0; i < rows; ++i)
#pragma unroll
          for (int j = 0; j < columns; ++j)
            sums[i][j] = multiplyAdd(x[i], y[j], sums[i][j]);
      }
    }

#pragma unroll
    for (int i = 0; i < rows; ++i)
#pragma unroll
      for (int j = 0; j < columns; ++j)
        if (top + row + i < m && side + column + j < n)
          write(top + row + i, side + column + j, sums[i][j]);
  }
}

template <typename T, typename Real>
__device__ inline void setOrAdd(T &result, Real sum, bool adds) {
  result = convert<T>(adds ? sum + convert<Real>(result) : sum);
}

/// The row-major C = op(A) op(B), added to C under `accumulate`.
template <typename Input, typename Output, bool transposeA, bool transposeB,
          int sharedBytes>
__device__ inline void multiplyMatrices(const Input *a, const Input *b,
                                        Output *c, int m, int n, int k, int lda,
                                        int ldb, int ldc, bool accumulate,
                                        int firstSquare = blockIdx.x) {
  multiplyFactors<Input, !transposeA, transposeB, sharedBytes>(
      m, n, k,
      [=](long long i, long long l) {
        return a[transposeA ? l * lda + i : i * lda + l];
      },
      [=](long long j, long long l) {
        return b[transposeB ? j * ldb + l : l * ldb + j];
      },
      [=](long long i, long long j, RealFor<Input> sum) {
        setOrAdd(c[i * ldc + j], sum, accumulate);
      },
      firstSquare);
}

/// The same for each entry of a batch. With `ends` an entry is a group, which
/// takes only its own rows of A as stored, and any later rows of C get zeros.
template <typename Input, typename Output, bool transposeA, bool transposeB,
          int sharedBytes>
__device__ inline void
multiplyBatch(const Input *a, const Input *b, Output *c, int m, int n, int k,
              int lda, int ldb, int ldc, bool accumulate, long long batch,
              long long strideA, long long strideB, long long strideC,
              const int *ends = nullptr) {
  // The blocks take turns at the squares of all entries, as at those of one.
  int blocks = gridDim.x, square = blockIdx.x;
  for (int entry = 0; entry < batch + (ends && !transposeA); ++entry) {
    int rows = transposeA ? k : m, first = 0;
    if (ends) {
      first = entry ? min(max(ends[entry - 1], 0), rows) : 0;
      rows = (entry < batch ? min(max(ends[entry], first), rows) : rows) - first;
    }
    int height = transposeA ? m : rows;
    int depth = transposeA ? rows : entry < batch ? k : 0;
    long long skipped = first;
    int squares = divideUp(height, productSide) * divideUp(n, productSide);
    if (square < squares)
      multiplyMatrices<Input, Output, transposeA, transposeB, sharedBytes>(
          a + entry * strideA + skipped * lda,
          b + entry * strideB + (transposeA ? skipped * ldb : 0),
          c + entry * strideC + (transposeA ? 0 : skipped * ldc), height, n,
          depth, lda, ldb, ldc, accumulate, square);
    square = (square + blocks - squares % blocks) % blocks;
  }
}

} // namespace fallbacks
