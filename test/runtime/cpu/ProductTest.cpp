//===- ProductTest.cpp - Products against a plain loop --------------------===//

#include "runtime/cpu/Product.h"

#include <cmath>

using namespace ftc;

/// Small integers, so that every sum is exact in any order.
static std::vector<float> makeMatrix(int64_t rows, int64_t stride, int seed) {
  std::vector<float> values(rows * stride);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = float(int((i * i + seed * i) % 11) - 5);
  return values;
}

static void multiplyPlainly(const Product &p) {
  for (int64_t i = 0; i < p.m; ++i) {
    for (int64_t j = 0; j < p.n; ++j) {
      float sum = p.accumulate ? p.c[i * p.ldc + j] : 0;
      for (int64_t k = 0; k < p.k; ++k)
        sum += p.a[p.transposeA ? k * p.lda + i : i * p.lda + k] *
               p.b[p.transposeB ? j * p.ldb + k : k * p.ldb + j];
      p.c[i * p.ldc + j] = sum;
    }
  }
}

static void checkProduct(Product p) {
  p.lda = (p.transposeA ? p.m : p.k) + 3;
  p.ldb = (p.transposeB ? p.k : p.n) + 1;
  p.ldc = p.n + 2;
  std::vector<float> a = makeMatrix(p.transposeA ? p.k : p.m, p.lda, 1);
  std::vector<float> b = makeMatrix(p.transposeB ? p.n : p.k, p.ldb, 2);
  std::vector<float> before = makeMatrix(p.m + 1, p.ldc, 3);
  // What a product overwrites may hold anything.
  for (int64_t row = 0; row < p.m && !p.accumulate; ++row)
    std::fill_n(&before[row * p.ldc], p.n, NAN);

  std::vector<float> expected = before;
  p.a = a.data();
  p.b = b.data();
  p.c = expected.data();
  multiplyPlainly(p);
  for (int count : {1, 2, 6}) {
    Threads threads(count);
    std::vector<float> actual = before;
    p.c = actual.data();
    Multiplier(threads).multiply(p);
    EXPECT_TRUE(actual == expected) << count << " threads";
  }
}

TEST(Product, EqualsAPlainLoopInEveryForm) {
  constexpr int64_t shapes[][3] = {
      {1, 1, 1},     {7, 13, 5},    {0, 4, 4},      {4, 0, 4},     {5, 3, 0},
      {67, 401, 37}, {601, 65, 35}, {66, 67, 1153}, {576, 64, 192}};
  for (auto [m, n, k] : shapes) {
    for (int form = 0; form < 8; ++form) {
      SCOPED_TRACE(std::format("{} x {} x {}, form {}", m, n, k, form));
      checkProduct({.m = m,
                    .n = n,
                    .k = k,
                    .transposeA = (form & 1) != 0,
                    .transposeB = (form & 2) != 0,
                    .accumulate = (form & 4) != 0});
    }
  }
}
