//===- WarpTiles.cuh - The two products of attention, by one warp ---------===//
//
// A warp keeps a few rows of `width` elements in registers, and meets them
// with `columns` rows that lie in shared memory:
//
//   dotRows(own, tile)           gives scores = own tile^T
//   addRows(sums, weights, tile) does  sums  += weights tile
//
// TensorWarp does this on tensor cores, and ScalarWarp with FMAs. Either way a
// lane holds parts of `rowsPerLane` rows, and the scores that one product
// gives are laid out as the weights that the other takes.
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.cuh"
#include "Instructions.cuh"

namespace fallbacks {

/// A row in shared memory. `width` is a multiple of 16, so rows are an odd
/// number of 16-byte pieces apart, and any eight neighbours share no bank.
template <typename T, int width>
struct alignas(16) SharedRow {
  T at[width + 16 / sizeof(T)];
};

/// One lane's part of a warp's matrix.
template <typename T, int Rows, int Columns>
struct Fragment {
  static constexpr int rows = Rows, columns = Columns;
  T at[rows][columns];

  /// Calls `visit(i, j)` for each element.
  template <typename Visit>
  __device__ static void forEach(Visit visit) {
#pragma unroll
    for (int i = 0; i < rows; ++i)
#pragma unroll
      for (int j = 0; j < columns; ++j)
        visit(i, j);
  }
};

/// Combines `x` among the lanes that differ in the bits from `low` to `high`.
template <int low, int high, typename Real, typename Combine>
__device__ inline Real combineLanes(Real x, Combine combine) {
#pragma unroll
  for (int bit = low; bit <= high; bit *= 2)
    x = combine(x, __shfl_xor_sync(allLanes, x, bit));
  return x;
}

template <typename T>
constexpr bool hasTensorCores = false;
template <>
constexpr bool hasTensorCores<f16> = ptx::architecture >= 75;
template <>
constexpr bool hasTensorCores<bf16> = ptx::architecture >= 80;

/// The layout is that of mma's accumulator: of every eight columns, lane
/// 4r + c holds 2c and 2c + 1, in the rows r and r + 8.
template <typename T, int width, int Columns>
struct TensorWarp {
  static constexpr int rows = 16, rowsPerLane = 2, columns = Columns;
  using Row = SharedRow<T, width>;
  using Scores = Fragment<float, rowsPerLane, columns / 4>;
  using Sums = Fragment<float, rowsPerLane, width / 4>;
  /// Each 16x16 block as mma's A: the upper and lower left 8x8, then the right.
  using Operand = Fragment<unsigned, width / 16, 4>;

  __device__ static int getRow(int i) { return getLane() / 4 + 8 * i; }
  __device__ static int getColumn(int j) {
    return j / 2 * 8 + getLane() % 4 * 2 + j % 2;
  }

  template <typename Combine>
  __device__ static float combineRow(float x, Combine combine) {
    return combineLanes<1, 2>(x, combine);
  }

  __device__ static Operand loadRows(const Row *tile) {
    Operand own;
#pragma unroll
    for (int k = 0; k < width / 16; ++k)
      ptx::ldmatrix(own.at[k], getRowDownFirst(tile, 0, k));
    return own;
  }

  __device__ static void storeRows(Row *tile, const Sums &sums) {
    Fragment<T, rowsPerLane, width / 8>::forEach([&](int i, int pair) {
      store(&tile[getRow(i)].at[getColumn(2 * pair)],
            Vec<T, 2>{{convert<T>(sums.at[i][2 * pair]),
                       convert<T>(sums.at[i][2 * pair + 1])}});
    });
  }

  __device__ static Sums widen(const Operand &own) {
    Sums sums;
    Sums::forEach([&](int i, int j) {
      T pair[2];
      memcpy(pair, &own.at[j / 4][j / 2 % 2 * 2 + i], sizeof(pair));
      sums.at[i][j] = convert<float>(pair[j % 2]);
    });
    return sums;
  }

  __device__ static Scores dotRows(const Operand &own, const Row *tile) {
    Scores scores = {};
    Fragment<T, width / 16, columns / 16>::forEach([&](int k, int n) {
      unsigned b[4];
      ptx::ldmatrix(b, getRowAcrossFirst(tile, n, k));
      multiply(scores, 2 * n, own.at[k], b[0], b[1]);
      multiply(scores, 2 * n + 1, own.at[k], b[2], b[3]);
    });
    return scores;
  }

  __device__ static void addRows(Sums &sums, const Scores &weights,
                                 const Row *tile) {
    Fragment<unsigned, columns / 16, 4> a;
    a.forEach([&](int k, int part) {
      const float *pair = &weights.at[part % 2][4 * k + part / 2 * 2];
      auto rounded = roundPair(T(), pair[0], pair[1]);
      memcpy(&a.at[k][part], &rounded, sizeof(rounded));
    });
    Fragment<T, columns / 16, width / 16>::forEach([&](int k, int n) {
      unsigned b[4];
      ptx::ldmatrixTrans(b, getRowDownFirst(tile, k, n));
      multiply(sums, 2 * n, a.at[k], b[0], b[1]);
      multiply(sums, 2 * n + 1, a.at[k], b[2], b[3]);
    });
  }

private:
  // What this lane names, for ldmatrix to load the quarters of a 16x16 block
  // in either order. mma wants the halves of its inner axis in adjacent
  // registers.
  __device__ static const T *getRowDownFirst(const Row *tile, int y, int x) {
    return &tile[16 * y + getLane() % 16].at[16 * x + getLane() / 16 * 8];
  }
  __device__ static const T *getRowAcrossFirst(const Row *tile, int y, int x) {
    int lane = getLane();
    return &tile[16 * y + lane / 16 * 8 + lane % 8].at[16 * x + (lane & 8)];
  }

  __device__ static __half2_raw roundPair(f16, float low, float high) {
    return __floats2half2_rn(low, high);
  }
  __device__ static __nv_bfloat162_raw roundPair(bf16, float low, float high) {
    return __floats2bfloat162_rn(low, high);
  }

  /// Adds A B to the `n`th eight columns of `to`.
  template <typename Matrix>
  __device__ static void multiply(Matrix &to, int n, const unsigned (&a)[4],
                                  unsigned b0, unsigned b1) {
    float c[4];
    Fragment<T, 2, 2>::forEach(
        [&](int i, int j) { c[2 * i + j] = to.at[i][2 * n + j]; });
    if constexpr (ptx::architecture >= 80) {
      ptx::mmaK16(T(), c, a, b0, b1);
    } else {
      ptx::mmaK8(T(), c, a[0], a[1], b0);
      ptx::mmaK8(T(), c, a[2], a[3], b1);
    }
    Fragment<T, 2, 2>::forEach(
        [&](int i, int j) { to.at[i][2 * n + j] = c[2 * i + j]; });
  }
};

/// Lane 4c + r holds every fourth row from r: column c of the scores, and the
/// `c`th of every eight runs of a whole row. So each value that a lane loads
/// feeds `rowsPerLane` FMAs, and four lanes share the load.
template <typename T, int width, int RowsPerLane>
struct ScalarWarp {
  static constexpr int rowsPerLane = RowsPerLane, rows = 4 * rowsPerLane;
  static constexpr int columns = 8;
  using Real = RealFor<T>;
  using Row = SharedRow<T, width>;
  using Scores = Fragment<Real, rowsPerLane, 1>;
  using Sums = Fragment<Real, rowsPerLane, width / 8>;
  using Operand = Sums;

  __device__ static int getRow(int i) { return getLane() % 4 + 4 * i; }
  __device__ static int getColumn(int) { return getLane() / 4; }

  template <typename Combine>
  __device__ static Real combineRow(Real x, Combine combine) {
    return combineLanes<4, 16>(x, combine);
  }

  __device__ static Operand loadRows(const Row *tile) {
    Operand own;
#pragma unroll
    for (int i = 0; i < rowsPerLane; ++i)
      readRow(tile[getRow(i)], [&](int j, Real x) { own.at[i][j] = x; });
    return own;
  }

  __device__ static void storeRows(Row *tile, const Sums &sums) {
    Fragment<T, rowsPerLane, runs>::forEach([&](int i, int r) {
      Vec<T, run> values;
#pragma unroll
      for (int j = 0; j < run; ++j)
        values[j] = convert<T>(sums.at[i][r * run + j]);
      store(&tile[getRow(i)].at[getRunStart(r)], values);
    });
  }

  __device__ static const Sums &widen(const Operand &own) { return own; }

  __device__ static Scores dotRows(const Operand &own, const Row *tile) {
    return dotEveryNth<1>(own, tile);
  }

  __device__ static void addRows(Sums &sums, const Scores &weights,
                                 const Row *tile) {
    // Unrolled whole, it would reuse what `dotRows` loaded, and spill that.
#pragma unroll 4
    for (int n = 0; n < columns; ++n) {
      Scores column;
      Scores::forEach([&](int i, int) {
        column.at[i][0] =
            __shfl_sync(allLanes, weights.at[i][0], 4 * n + getLane() % 4);
      });
      readRow(tile[n], [&](int j, Real x) {
        Scores::forEach([&](int i, int) {
          sums.at[i][j] = multiplyAdd(column.at[i][0], x, sums.at[i][j]);
        });
      });
    }
  }

private:
  static constexpr int run = getRunLength<T>(width / 8), runs = width / 8 / run;

  __device__ static int getRunStart(int r) {
    return (8 * r + getColumn(0)) * run;
  }

  /// Calls `visit(j, value)` for this lane's part of a row.
  template <typename Visit>
  __device__ static void readRow(const Row &row, Visit visit) {
#pragma unroll
    for (int r = 0; r < runs; ++r) {
      Vec<T, run> values = load<run>(&row.at[getRunStart(r)]);
#pragma unroll
      for (int j = 0; j < run; ++j)
        visit(r * run + j, convert<Real>(values[j]));
    }
  }

  /// Takes the rows 0, `stride`, ... of `tile`, and leaves each lane a partial
  /// product with one of them. At each level two lanes trade the halves that
  /// the other will keep, so eight sums cost 7 shuffles and not 24.
  template <int stride>
  __device__ static Scores dotEveryNth(const Operand &own, const Row *tile) {
    Scores dots = {};
    if constexpr (stride == columns) {
      readRow(*tile, [&](int j, Real x) {
        Scores::forEach([&](int i, int) {
          dots.at[i][0] = multiplyAdd(own.at[i][j], x, dots.at[i][0]);
        });
      });
    } else {
      Scores even = dotEveryNth<2 * stride>(own, tile);
      Scores odd = dotEveryNth<2 * stride>(own, tile + stride);
      bool keepsOdd = getColumn(0) & stride;
      Scores::forEach([&](int i, int) {
        Real kept = keepsOdd ? odd.at[i][0] : even.at[i][0];
        Real given = keepsOdd ? even.at[i][0] : odd.at[i][0];
        dots.at[i][0] = kept + __shfl_xor_sync(allLanes, given, 4 * stride);
      });
    }
    return dots;
  }
};

} // namespace fallbacks
