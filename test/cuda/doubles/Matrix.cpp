//===- Matrix.cpp - cuBLASLt's matrices, and their product ----------------===//

#include "test/cuda/doubles/Matrix.h"

#include "test/cuda/simt/Kernel.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <vector>

using namespace doubles;

/// Calls `use` with a value of the C++ type that `type` names.
template <typename Use>
static auto withElementType(cudaDataType type, Use use) {
  switch (type) {
  case CUDA_R_16BF:
    return use(__nv_bfloat16());
  case CUDA_R_16F:
    return use(__half());
  case CUDA_R_32F:
    return use(0.0F);
  case CUDA_R_64F:
    return use(0.0);
  default:
    simt::fault("the double lacks the data type %d", type);
  }
}

size_t Layout::getElementBytes() const {
  return withElementType(type, [](auto element) { return sizeof element; });
}

size_t Layout::getBytes() const {
  return ((batch - 1) * batchStride + (columns - 1) * leading + rows) *
         getElementBytes();
}

/// op(matrix), column-major without gaps.
template <typename Sum>
static std::vector<Sum> gather(const Layout &layout, const char *matrix,
                               bool transpose) {
  std::vector<Sum> dense(layout.rows * layout.columns);
  withElementType(layout.type, [&]<typename T>(T) {
    auto *elements = reinterpret_cast<const T *>(matrix);
    for (size_t j = 0; j < layout.columns; ++j)
      for (size_t i = 0; i < layout.rows; ++i)
        dense[transpose ? j + i * layout.columns : i + j * layout.rows] =
            Sum(elements[i + j * layout.leading]);
  });
  return dense;
}

template <typename Sum>
static void multiply(const Product &product, Sum alpha, const char *a,
                     const char *b, Sum beta, const char *c, char *d) {
  std::vector left = gather<Sum>(product.a, a, product.transposeA);
  std::vector right = gather<Sum>(product.b, b, product.transposeB);
  size_t m = product.d.rows, n = product.d.columns, k = left.size() / m;

  std::vector<Sum> sums(m * n);
  for (size_t j = 0; j < n; ++j)
    for (size_t p = 0; p < k; ++p) {
      Sum factor = alpha * right[p + j * k];
      for (size_t i = 0; i < m; ++i)
        sums[i + j * m] += left[i + p * m] * factor;
    }
  if (beta != 0) {
    std::vector old = gather<Sum>(product.c, c, /*transpose=*/false);
    for (size_t i = 0; i < sums.size(); ++i)
      sums[i] += beta * old[i];
  }

  withElementType(product.d.type, [&]<typename T>(T) {
    for (size_t j = 0; j < n; ++j)
      for (size_t i = 0; i < m; ++i)
        reinterpret_cast<T *>(d)[i + j * product.d.leading] =
            T(sums[i + j * m]);
  });
}

void Product::compute(double alpha, const char *a, const char *b, double beta,
                      const char *c, char *d) const {
  for (int32_t entry = 0; entry < this->d.batch; ++entry) {
    auto at = [&](auto *first, const Layout &layout) {
      return first + entry * layout.batchStride * layout.getElementBytes();
    };
    auto run = [&]<typename Sum>(Sum) {
      multiply<Sum>(*this, Sum(alpha), at(a, this->a), at(b, this->b),
                    Sum(beta), at(c, this->c), at(d, this->d));
    };
    this->d.type == CUDA_R_64F ? run(0.0) : run(0.0F);
  }
}
