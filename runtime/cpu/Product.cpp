//===- Product.cpp - Matrix products on oneDNN ----------------------------===//
//
// Each thread takes tiles of C and calls sgemm, which unlike oneDNN's matmul
// primitive needs no new code for each token count. Its AVX-512 kernels read
// operands in place, and lose a fifth of their speed on a transposed one, so
// there a tile first transposes it, one cache-sized panel at a time.
//
//===----------------------------------------------------------------------===//

#include "runtime/cpu/Product.h"

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <xmmintrin.h>

using namespace ftc;

/// A panel of B is at most n × k, and one of A at most m × k.
constexpr int64_t shortSide = 192, longSide = 576;
/// Tiles and a panel's rows start on cache lines.
constexpr int64_t lineFloats = 16;
constexpr int64_t panelFloats = longSide * (shortSide + lineFloats);
/// Narrower tiles lose more in sgemm than another thread wins.
constexpr int64_t narrowestTile = 96;
/// A panel pays for itself once this many rows or columns use it.
constexpr int64_t leastPanelUses = 64;

static int64_t divideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
static int64_t roundUp(int64_t a, int64_t b) { return divideUp(a, b) * b; }

/// The length of each of `parts` nearly equal pieces.
static int64_t getPieceLength(int64_t length, int64_t parts) {
  return roundUp(divideUp(length, parts), lineFloats);
}

static void transposeBlock(const float *from, int64_t fromStride, float *to,
                           int64_t toStride) {
  __m128 r0 = _mm_loadu_ps(from), r1 = _mm_loadu_ps(from + fromStride),
         r2 = _mm_loadu_ps(from + 2 * fromStride),
         r3 = _mm_loadu_ps(from + 3 * fromStride);
  _MM_TRANSPOSE4_PS(r0, r1, r2, r3);
  _mm_storeu_ps(to, r0);
  _mm_storeu_ps(to + toStride, r1);
  _mm_storeu_ps(to + 2 * toStride, r2);
  _mm_storeu_ps(to + 3 * toStride, r3);
}

/// Works on 16 rows at a time, so that it writes whole cache lines.
static void transposePanel(const float *from, int64_t fromStride, int64_t rows,
                           int64_t columns, float *to, int64_t toStride) {
  int64_t wholeRows = rows / 4 * 4, wholeColumns = columns / 4 * 4;
  for (int64_t top = 0; top < wholeRows; top += lineFloats)
    for (int64_t j = 0; j < wholeColumns; j += 4)
      for (int64_t i = top; i < std::min(top + lineFloats, wholeRows); i += 4)
        transposeBlock(from + i * fromStride + j, fromStride,
                       to + j * toStride + i, toStride);
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t j = i < wholeRows ? wholeColumns : 0; j < columns; ++j)
      to[j * toStride + i] = from[i * fromStride + j];
}

static void callSgemm(const Product &p) {
  dnnl_status_t status = dnnl_sgemm(
      p.transposeA ? 'T' : 'N', p.transposeB ? 'T' : 'N', p.m, p.n, p.k, 1.0F,
      p.a, p.lda, p.b, p.ldb, p.accumulate ? 1.0F : 0.0F, p.c, p.ldc);
  if (status == dnnl_success)
    return;
  // No exception can leave a thread of the pool.
  std::fprintf(stderr, "error: oneDNN's sgemm failed with status %d\n", status);
  std::_Exit(1);
}

static Product sliceRows(Product p, int64_t start, int64_t length) {
  p.a += p.transposeA ? start : start * p.lda;
  p.c += start * p.ldc;
  p.m = std::min(length, p.m - start);
  return p;
}

static Product sliceColumns(Product p, int64_t start, int64_t length) {
  p.b += p.transposeB ? start * p.ldb : start;
  p.c += start;
  p.n = std::min(length, p.n - start);
  return p;
}

static Product sliceDepth(Product p, int64_t start, int64_t length) {
  p.a += p.transposeA ? start * p.lda : start;
  p.b += p.transposeB ? start : start * p.ldb;
  p.k = std::min(length, p.k - start);
  p.accumulate |= start > 0;
  return p;
}

static void multiplyThroughPanels(const Product &tile, float *panel) {
  int64_t mostDepth = tile.transposeA ? shortSide : longSide;
  int64_t depth = getPieceLength(tile.k, divideUp(tile.k, mostDepth));
  for (int64_t start = 0; start < tile.k; start += depth) {
    Product p = sliceDepth(tile, start, depth);
    // An odd number of lines per row spreads a column over the cache's sets.
    int64_t stride = roundUp(p.transposeA ? p.k : p.n, lineFloats) | lineFloats;
    if (p.transposeA) {
      transposePanel(p.a, p.lda, p.k, p.m, panel, stride);
      std::tie(p.a, p.lda, p.transposeA) = std::tuple(panel, stride, false);
    } else {
      transposePanel(p.b, p.ldb, p.n, p.k, panel, stride);
      std::tie(p.b, p.ldb, p.transposeB) = std::tuple(panel, stride, false);
    }
    callSgemm(p);
  }
}

static bool gainsFromPanels(const Product &p) {
  static const bool hasAvx512 =
      (dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core) ==
      dnnl_cpu_isa_avx512_core;
  return hasAvx512 && p.transposeA != p.transposeB &&
         (p.transposeA ? p.n : p.m) >= leastPanelUses;
}

/// How many pieces of at most `widest` to cut a side of C into: a multiple of
/// the thread count if the side is long enough, and otherwise of a divisor.
static int64_t countPieces(int64_t length, int64_t widest, int64_t threads) {
  int64_t count = std::clamp<int64_t>(length / narrowestTile, 1, threads);
  while (threads % count != 0)
    --count;
  return roundUp(divideUp(length, widest), count);
}

struct alignas(64) Multiplier::Panel {
  float values[panelFloats];
};

Multiplier::Multiplier(const Threads &threads)
    : threads(threads), panels(threads.size()) {}

Multiplier::~Multiplier() = default;

void Multiplier::multiply(const Product &p) {
  if (p.k == 0 && !p.accumulate)
    for (int64_t row = 0; row < p.m; ++row)
      std::fill_n(p.c + row * p.ldc, p.n, 0.0F);
  if (p.m == 0 || p.n == 0 || p.k == 0)
    return;

  bool usesPanels = gainsFromPanels(p);
  int64_t side = p.transposeA ? p.m : p.n;
  int64_t panelWidth = p.transposeA ? longSide : shortSide;
  int64_t along =
      countPieces(side, usesPanels ? panelWidth : side, threads.size());
  int64_t across = divideUp(threads.size(), along);
  int64_t height = getPieceLength(p.m, p.transposeA ? along : across);
  int64_t width = getPieceLength(p.n, p.transposeA ? across : along);
  int64_t columns = divideUp(p.n, width);

  int64_t tiles = divideUp(p.m, height) * columns;
  threads.forEach(tiles, [&](int64_t item, int thread) {
    Product rows = sliceRows(p, item / columns * height, height);
    Product tile = sliceColumns(rows, item % columns * width, width);
    if (usesPanels)
      multiplyThroughPanels(tile, panels[thread].values);
    else
      callSgemm(tile);
  });
}
