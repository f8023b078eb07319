//===- Ptx.h - The prelude's wrappers of inline PTX, on the host ----------===//
//
// The layouts are the formulas of the PTX manual, under "Matrix Fragments for
// mma.m16n8k16" and "ldmatrix". They agree with CUTLASS's MMA_Traits and
// Copy_Traits.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_TEST_CUDA_SIMT_PTX_H
#define FTC_TEST_CUDA_SIMT_PTX_H

#include <string.h>

namespace simt {

struct Cell {
  int row, column;
};

// Where a lane's `i`th element lies. m16n8k8 has the first half of A's and B's.
constexpr Cell placeInA(int lane, int i) {
  bool isUpper = i < 2 || (4 <= i && i < 6);
  return {(lane >> 2) + (isUpper ? 0 : 8),
          lane % 4 * 2 + (i & 1) + (i < 4 ? 0 : 8)};
}
constexpr Cell placeInB(int lane, int i) {
  return {lane % 4 * 2 + (i & 1) + (i < 2 ? 0 : 8), lane >> 2};
}
constexpr Cell placeInC(int lane, int i) {
  return {(lane >> 2) + (i < 2 ? 0 : 8), lane % 4 * 2 + (i & 1)};
}

/// One lane's elements of A, and then those of B.
constexpr int elementsOfA = 8, elementsOfB = 4;
struct MmaLane {
  float elements[elementsOfA + elementsOfB];
};

/// Where each element of A and B is, among the elements of all lanes.
inline constexpr struct MmaIndex {
  int a[16][16] = {}, b[16][8] = {};

  constexpr MmaIndex() {
    for (int lane = 0, index = 0; lane < int(warpLanes); ++lane) {
      for (int i = 0; i < elementsOfA; ++i)
        a[placeInA(lane, i).row][placeInA(lane, i).column] = index++;
      for (int i = 0; i < elementsOfB; ++i)
        b[placeInB(lane, i).row][placeInB(lane, i).column] = index++;
    }
  }
} mmaIndex;

template <typename T>
void mma(int depth, float (&c)[4], const unsigned (&registers)[6], int line) {
  MmaLane mine;
  for (int i = 0; i < elementsOfA + elementsOfB; ++i) {
    unsigned short bits = registers[i / 2] >> i % 2 * 16;
    if constexpr (__is_same(T, __half))
      mine.elements[i] = __builtin_bit_cast(_Float16, bits);
    else
      mine.elements[i] = __builtin_bit_cast(float, unsigned(bits) << 16);
  }
  const auto *all = reinterpret_cast<const float *>(exchange(mine, line));
  for (int i = 0; i < 4; ++i) {
    auto [row, column] = placeInC(getLane(), i);
    for (int k = 0; k < depth; ++k)
      c[i] += all[mmaIndex.a[row][k]] * all[mmaIndex.b[k][column]];
  }
}

inline void checkSharedPiece(const void *address) {
  checkAlignment(address, 16);
  if (!isShared(address) || !isShared(static_cast<const char *>(address) + 15))
    fault("%p is not in shared memory", address);
}

inline void loadMatrices(unsigned (&m)[4], const void *address, bool transpose,
                         int line) {
  struct Row {
    unsigned short at[8];
  };
  checkSharedPiece(address);
  const Row *rows = exchange(*static_cast<const Row *>(address), line);
  int row = getLane() / 4, column = getLane() % 4 * 2;
  for (int i = 0; i < 4; ++i, rows += 8)
    m[i] = transpose
               ? rows[column].at[row] | unsigned(rows[column + 1].at[row]) << 16
               : rows[row].at[column] | unsigned(rows[row].at[column + 1])
                                            << 16;
}

/// The copies that a thread has started and not awaited.
struct CopyQueue {
  static constexpr int capacity = 64;
  struct {
    void *to;
    char bytes[16];
  } copies[capacity];
  int size;
};
inline CopyQueue copyQueues[maxBlockThreads];

} // namespace simt

namespace ptx {

inline float ex2(float x) { return x < -126 ? 0 : exp2f(x); }

/// The destination holds NaNs from now until the wait, which shows up a read
/// of the old contents that comes too late, and one of the new too early.
inline void cpAsync(void *to, const void *from) {
  simt::checkSharedPiece(to);
  checkAlignment(from, 16);
  simt::CopyQueue &queue = simt::copyQueues[threadIdx.x];
  if (queue.size == queue.capacity)
    simt::fault("more than %d copies are in flight", queue.capacity);
  auto &copy = queue.copies[queue.size++];
  copy.to = to;
  memcpy(copy.bytes, from, sizeof copy.bytes);
  memset(to, 0xff, sizeof copy.bytes);
}

inline void cpAsyncWaitAll() {
  simt::CopyQueue &queue = simt::copyQueues[threadIdx.x];
  for (int i = 0; i < queue.size; ++i)
    memcpy(queue.copies[i].to, queue.copies[i].bytes, 16);
  queue.size = 0;
}

inline void ldmatrix(unsigned (&m)[4], const void *row, SIMT_LINE) {
  simt::loadMatrices(m, row, /*transpose=*/false, line);
}

inline void ldmatrixTrans(unsigned (&m)[4], const void *row, SIMT_LINE) {
  simt::loadMatrices(m, row, /*transpose=*/true, line);
}

template <typename T>
void mmaK8(T, float (&c)[4], unsigned a0, unsigned a1, unsigned b, SIMT_LINE) {
  simt::mma<T>(8, c, {a0, a1, 0, 0, b, 0}, line);
}

template <typename T>
void mmaK16(T, float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1,
            SIMT_LINE) {
  simt::mma<T>(16, c, {a[0], a[1], a[2], a[3], b0, b1}, line);
}

} // namespace ptx

#endif // FTC_TEST_CUDA_SIMT_PTX_H
