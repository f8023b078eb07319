//===- Matrix.h - cuBLASLt's matrices, and their product ------------------===//

#ifndef FTC_TEST_CUDA_DOUBLES_MATRIX_H
#define FTC_TEST_CUDA_DOUBLES_MATRIX_H

#include <cstddef>
#include <cstdint>
#include <library_types.h>

namespace doubles {

/// Column-major: element (i, j) is at `i + j * leading`.
struct Layout {
  cudaDataType type;
  uint64_t rows, columns;
  int64_t leading;
  int32_t batch = 1;
  int64_t batchStride = 0;

  size_t getElementBytes() const;
  /// From the first element to the end of the last entry's last.
  size_t getBytes() const;
  bool operator==(const Layout &) const = default;
};

/// D = alpha op(A) op(B) + beta C
struct Product {
  Layout a, b, c, d;
  bool transposeA, transposeB;

  bool operator==(const Product &) const = default;

  /// On host memory. C is not read if `beta` is zero.
  void compute(double alpha, const char *a, const char *b, double beta,
               const char *c, char *d) const;
};

} // namespace doubles

#endif // FTC_TEST_CUDA_DOUBLES_MATRIX_H
