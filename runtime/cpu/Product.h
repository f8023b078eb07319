//===- Product.h - Matrix products on oneDNN ------------------------------===//

#ifndef FTC_RUNTIME_CPU_PRODUCT_H
#define FTC_RUNTIME_CPU_PRODUCT_H

#include "runtime/cpu/Threads.h"

#include <vector>

namespace ftc {

/// The row-major `C = op(A) op(B)`, added to `C` under `accumulate`.
struct Product {
  int64_t m, n, k;
  const float *a, *b;
  float *c;
  int64_t lda, ldb, ldc;
  bool transposeA, transposeB, accumulate;
};

/// Cuts a product into tiles, by a rule that looks only at its shape and the
/// thread count, so that results repeat bit for bit.
class Multiplier {
public:
  explicit Multiplier(const Threads &threads);
  ~Multiplier();

  void multiply(const Product &product);

private:
  struct Panel;

  const Threads &threads;
  /// One for each thread.
  std::vector<Panel> panels;
};

} // namespace ftc

#endif // FTC_RUNTIME_CPU_PRODUCT_H
