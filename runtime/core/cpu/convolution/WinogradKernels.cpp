//===- WinogradKernels.cpp - The inner loops, for each CPU ----------------===//
//
// The build compiles this file for AVX2 and again for AVX-512. It uses nothing
// from another header, whose one copy in a program might then be the wrong one.
//
//===----------------------------------------------------------------------===//

#include "runtime/core/cpu/convolution/WinogradKernels.h"

using namespace ftc::winograd;

#ifdef __AVX512F__
#define FTC_KERNELS avx512Kernels
constexpr int lanes = 16;
#else
#define FTC_KERNELS avx2Kernels
constexpr int lanes = 8;
#endif

namespace {
using Vector [[gnu::vector_size(4 * lanes), gnu::aligned(4)]] = float;
constexpr int vectorsPerLine = lineChannels / lanes;
/// Twelve vectors of sums hide the latency of two FMA units.
constexpr int mostRows = 12 / vectorsPerLine;

template <int Rows, int Columns>
struct FixedMatrix {
  static constexpr int rows = Rows, columns = Columns;
  float at[Rows][Columns] = {};

  consteval FixedMatrix<Columns, Rows> transposed() const {
    FixedMatrix<Columns, Rows> result;
    for (int i = 0; i < Rows; ++i)
      for (int j = 0; j < Columns; ++j)
        result.at[j][i] = at[i][j];
    return result;
  }
};

/// Toom and Cook's matrices for `Side` outputs of three taps: evaluate at some
/// points and at infinity, multiply, and interpolate.
template <int Side>
struct ToomCook {
  static constexpr int size = Side + 2, last = size - 1;
  FixedMatrix<size, size> input;
  FixedMatrix<size, 3> filter;
  FixedMatrix<Side, size> output;

  consteval ToomCook(const double (&points)[last]) {
    for (int i = 0; i < size; ++i) {
      // The polynomial whose roots are the other points.
      double terms[size] = {1}, value = 1;
      for (int j = 0; j < last; ++j) {
        if (j == i)
          continue;
        for (int k = last; k >= 0; --k)
          terms[k] = (k ? terms[k - 1] : 0) - points[j] * terms[k];
        value *= i < last ? points[i] - points[j] : 1;
      }
      double power = 1;
      for (int k = 0; k < size; ++k, power *= i < last ? points[i] : 0) {
        input.at[i][k] = float(terms[k]);
        if (k < 3)
          filter.at[i][k] = i < last ? float(power / value) : k == 2;
        if (k < Side)
          output.at[k][i] = i < last ? float(power) : k == Side - 1;
      }
    }
  }
};

Vector &asVector(float *at) { return *reinterpret_cast<Vector *>(at); }
Vector asVector(const float *at) {
  return *reinterpret_cast<const Vector *>(at);
}

/// Row `i` of M times the vectors `get(0)`, `get(1)` and so on.
template <FixedMatrix M, typename Get>
[[gnu::always_inline]] inline Vector combine(int i, Get get) {
  // Adding to minus zero changes nothing, so the compiler drops it.
  Vector sum = -Vector{};
#pragma unroll
  for (int j = 0; j < M.columns; ++j)
    if (M.at[i][j] != 0)
      sum += M.at[i][j] * get(j);
  return sum;
}

template <FixedMatrix M>
void transform(const LineGrid &fromGrid, const LineGrid &toGrid, bool add) {
  LineGrid from = fromGrid, to = toGrid;
  for (int lane = 0; lane < lineChannels; lane += lanes) {
    Vector half[M.rows][M.columns];
    for (int j = 0; j < M.columns; ++j) {
      const float *column = from.origin + j * from.columnStride + lane;
#pragma unroll
      for (int i = 0; i < M.rows; ++i)
        half[i][j] = combine<M>(
            i, [&](int k) { return asVector(column + k * from.rowStride); });
    }
    for (int i = 0; i < M.rows; ++i) {
      float *row = to.origin + i * to.rowStride + lane;
#pragma unroll
      for (int j = 0; j < M.rows; ++j) {
        Vector value = combine<M>(j, [&](int k) { return half[i][k]; });
        Vector &result = asVector(row + j * to.columnStride);
        result = add ? result + value : value;
      }
    }
  }
}

template <ToomCook T>
constexpr Transforms transformsOf = {
    transform<T.input>, transform<T.filter>, transform<T.output>,
    transform<T.filter.transposed()>, transform<T.output.transposed()>};

/// Some lines of a product, which stay in registers.
template <int Rows>
struct LineSums {
  Vector sums[Rows][vectorsPerLine] = {};

  /// Adds `line` times `factors[row * stride]` to each row.
  [[gnu::always_inline]] void add(const float *factors, int64_t stride,
                                  const float *line) {
#pragma unroll
    for (int row = 0; row < Rows; ++row)
#pragma unroll
      for (int64_t v = 0; v < vectorsPerLine; ++v)
        sums[row][v] += factors[row * stride] * asVector(line + v * lanes);
  }

  [[gnu::always_inline]] void store(float *to, bool add) const {
#pragma unroll
    for (int row = 0; row < Rows; ++row)
#pragma unroll
      for (int64_t v = 0; v < vectorsPerLine; ++v) {
        Vector &result = asVector(to + row * lineChannels + v * lanes);
        result = add ? result + sums[row][v] : sums[row][v];
      }
  }
};

template <int Rows = mostRows>
void multiply(const float *a, const float *b, float *c, int64_t tiles,
              int64_t blocks, int64_t blockStride) {
  for (; tiles >= Rows; tiles -= Rows) {
    LineSums<Rows> sums;
    for (int64_t block = 0; block < blocks; ++block)
#pragma unroll 4
      for (int64_t i = 0; i < lineChannels; ++i)
        sums.add(a + block * blockStride + i, lineChannels,
                 b + (block * lineChannels + i) * lineChannels);
    sums.store(c, /*add=*/false);
    a += Rows * lineChannels;
    c += Rows * lineChannels;
  }
  if constexpr (Rows > 1)
    multiply<Rows * 2 / 3>(a, b, c, tiles, blocks, blockStride);
}

template <int Row = 0>
void sumOverTiles(const float *a, const float *b, float *c, int64_t tiles,
                  bool add) {
  constexpr int left = lineChannels - Row;
  constexpr int rows = lanes == lineChannels || left < 6 ? left : 6;
  LineSums<rows> sums;
#pragma unroll 2
  for (int64_t tile = 0; tile < tiles; ++tile)
    sums.add(a + tile * lineChannels + Row, 1, b + tile * lineChannels);
  sums.store(c + Row * lineChannels, add);
  if constexpr (rows < left)
    sumOverTiles<Row + rows>(a, b, c, tiles, add);
}
} // namespace

// Points near the reciprocals of each other round less than 1 and 2 do.
constinit const KernelSet ftc::winograd::FTC_KERNELS = {
    transformsOf<ToomCook<2>({0, 1, -1})>,
    transformsOf<ToomCook<4>({0, 0.625, -0.625, 1.5, -1.5})>, multiply<>,
    sumOverTiles<>};
