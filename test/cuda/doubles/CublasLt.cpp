//===- CublasLt.cpp - A cuBLASLt that takes callers at their word ---------===//
//
// Its heuristic picks the most demanding algorithm that the preference allows:
// one that needs all the promised alignment and fills the whole workspace.
//
//===----------------------------------------------------------------------===//

#include "test/cuda/doubles/Gpu.h"
#include "test/cuda/doubles/Matrix.h"

#include <array>
#include <cstring>
#include <cublasLt.h>
#include <deque>
#include <thread>

using namespace doubles;

struct cublasLtContext { // NOLINT(readability-identifier-naming)
  struct Preference {
    uint64_t workspaceBytes = 0;
    uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
    /// Of A, B, C and D.
    std::array<uint32_t, 4> alignments = {256, 256, 256, 256};
  };
  struct Algorithm {
    Product product;
    Preference needs;
  };
  /// A cublasLtMatmulAlgo_t holds an index into these, from 1.
  std::deque<Algorithm> algorithms;
};

namespace {
using Preference = cublasLtContext::Preference;

struct Operation {
  cublasComputeType_t computeType;
  cudaDataType scaleType;
  cublasOperation_t onA = CUBLAS_OP_N, onB = CUBLAS_OP_N;
};
} // namespace

template <typename T, typename Handle>
static cublasStatus_t create(Handle *handle, T value) {
  *handle = reinterpret_cast<Handle>(new T(std::move(value)));
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
static T &unwrap(void *handle) {
  if (!handle)
    fault("cuBLASLt got a null handle");
  return *static_cast<T *>(handle);
}

template <typename T>
static cublasStatus_t destroy(void *handle) {
  delete static_cast<T *>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
static cublasStatus_t assign(T &field, const void *value, size_t bytes) {
  if (bytes != sizeof field)
    fault("a cuBLASLt attribute of %zu bytes is given %zu", sizeof field,
          bytes);
  std::memcpy(&field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  synchronize("cublasLtCreate");
  return create(handle, cublasLtContext());
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  synchronize("cublasLtDestroy");
  return destroy<cublasLtContext>(handle);
}

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

const char *cublasLtGetStatusName(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "CUBLAS_STATUS_SUCCESS"
                                         : "CUBLAS_STATUS_NOT_SUPPORTED";
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout,
                                          cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  return create(layout, Layout{type, rows, columns, leading});
}

cublasStatus_t
cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                 cublasLtMatrixLayoutAttribute_t attribute,
                                 const void *value, size_t bytes) {
  switch (attribute) {
  case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT:
    return assign(unwrap<Layout>(layout).batch, value, bytes);
  case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
    return assign(unwrap<Layout>(layout).batchStride, value, bytes);
  default:
    fault("the double lacks the layout attribute %d", attribute);
  }
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Layout>(layout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation,
                                        cublasComputeType_t computeType,
                                        cudaDataType_t scaleType) {
  return create(operation, Operation{computeType, scaleType});
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy<Operation>(operation);
}

cublasStatus_t
cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                               cublasLtMatmulDescAttributes_t attribute,
                               const void *value, size_t bytes) {
  switch (attribute) {
  case CUBLASLT_MATMUL_DESC_TRANSA:
    return assign(unwrap<Operation>(operation).onA, value, bytes);
  case CUBLASLT_MATMUL_DESC_TRANSB:
    return assign(unwrap<Operation>(operation).onB, value, bytes);
  case CUBLASLT_MATMUL_DESC_EPILOGUE:
    // Only the real cuDNN asks, and then does without the engines that need it.
    return CUBLAS_STATUS_NOT_SUPPORTED;
  default:
    fault("the double lacks the operation attribute %d", attribute);
  }
}

cublasStatus_t
cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  return create(preference, Preference());
}

cublasStatus_t
cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Preference>(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(
    cublasLtMatmulPreference_t handle,
    cublasLtMatmulPreferenceAttributes_t attribute, const void *value,
    size_t bytes) {
  auto &preference = unwrap<Preference>(handle);
  switch (attribute) {
  case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
    return assign(preference.workspaceBytes, value, bytes);
  case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
    return assign(preference.reductions, value, bytes);
  case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES:
  case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES:
  case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES:
  case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
    return assign(
        preference
            .alignments[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES],
        value, bytes);
  default:
    fault("the double lacks the preference attribute %d", attribute);
  }
}

static void checkBatch(const Product &product) {
  const Layout &d = product.d;
  for (const Layout &layout : {product.a, product.b, product.c})
    if (layout.batch != d.batch)
      fault("cuBLASLt: batches of %d and of %d", layout.batch, d.batch);
  // Some of the real one's kernels put the entries along a grid's third axis.
  if (d.batch < 1 || d.batch > 65535)
    fault("cuBLASLt: a batch of %d", d.batch);
  auto rows = int64_t(d.rows);
  bool follow = d.batchStride >= int64_t(d.columns - 1) * d.leading + rows;
  bool interleave = d.batchStride >= rows &&
                    (d.batch - 1) * d.batchStride + rows <= d.leading;
  if (d.batch > 1 && !follow && !interleave)
    fault("cuBLASLt: the entries of D overlap");
}

static Product describeProduct(const Operation &operation, void *aLayout,
                               void *bLayout, void *cLayout, void *dLayout) {
  Product product{unwrap<Layout>(aLayout),      unwrap<Layout>(bLayout),
                  unwrap<Layout>(cLayout),      unwrap<Layout>(dLayout),
                  operation.onA != CUBLAS_OP_N, operation.onB != CUBLAS_OP_N};
  const auto &[a, b, c, d, transposeA, transposeB] = product;
  for (const Layout &layout : {a, b, c, d})
    if (!layout.rows || !layout.columns ||
        layout.leading < int64_t(layout.rows))
      fault("cuBLASLt: a %lu x %lu matrix has the leading dimension %ld",
            layout.rows, layout.columns, layout.leading);

  checkBatch(product);

  uint64_t m = a.rows, k = a.columns, bRows = b.rows, n = b.columns;
  if (transposeA)
    std::swap(m, k);
  if (transposeB)
    std::swap(bRows, n);
  if (k != bRows || d.rows != m || d.columns != n || c.rows != m ||
      c.columns != n)
    fault("cuBLASLt: %lu x %lu times %lu x %lu is not %lu x %lu", m, k, bRows,
          n, d.rows, d.columns);

  bool widens = a.getElementBytes() == 2 && d.type == CUDA_R_32F;
  if (a.type != b.type || c.type != d.type || (d.type != a.type && !widens))
    fault("cuBLASLt has no product for the types %d, %d, %d and %d", a.type,
          b.type, c.type, d.type);
  bool isF64 = a.type == CUDA_R_64F;
  if (operation.computeType !=
          (isF64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) ||
      operation.scaleType != (isF64 ? CUDA_R_64F : CUDA_R_32F))
    fault("cuBLASLt: sums and scalars must be f32, or f64 for f64 matrices");
  return product;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
    cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
    cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
    cublasLtMatmulPreference_t preferenceHandle, int wanted,
    cublasLtMatmulHeuristicResult_t results[], int *count) {
  requireContext("cublasLtMatmulAlgoGetHeuristic");
  Product product = describeProduct(unwrap<Operation>(operation), a, b, c, d);
  const auto &preference = unwrap<Preference>(preferenceHandle);
  if (wanted < 1)
    fault("cuBLASLt is asked for %d algorithms", wanted);
  if (product.d.getElementBytes() == 2 &&
      preference.reductions & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE)
    fault("cuBLASLt is allowed to add split sums in 16 bits");

  std::memset(results, simt::poisonByte, wanted * sizeof *results);
  *count = 0;
  std::string decline = readSwitch("DECLINE");
  if (decline == "error" || (product.a.type == CUDA_R_16BF && getArch() < 80))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  // The real one would only be slow on Hopper, which no test could see.
  bool isCramped = getArch() == 90 && preference.workspaceBytes < 32 << 20;
  auto hasDeclinedSize = [&](const Layout &layout) {
    return decline == std::to_string(layout.rows) ||
           decline == std::to_string(layout.columns);
  };
  if (decline == "empty" || isCramped || hasDeclinedSize(product.a) ||
      hasDeclinedSize(product.b))
    return CUBLAS_STATUS_SUCCESS;

  auto &algorithms = unwrap<cublasLtContext>(handle).algorithms;
  algorithms.push_back({product, preference});
  *count = std::min(wanted, 3);
  for (uint64_t place = 0; place < uint64_t(*count); ++place)
    results[place] = {.algo = {{algorithms.size(), place}},
                      .workspaceSize = preference.workspaceBytes,
                      .state = CUBLAS_STATUS_SUCCESS,
                      .wavesCount = 1};
  return CUBLAS_STATUS_SUCCESS;
}

static void requireAlignment(const void *address, size_t alignment,
                             const char *what) {
  if (!alignment || reinterpret_cast<uintptr_t>(address) % alignment)
    fault("cuBLASLt: %s is not aligned to %zu bytes", what, alignment);
}

/// Filling all of it for each product would take too long.
static void spoilWorkspace(void *workspace, size_t bytes) {
  if (!bytes)
    return;
  char *contents = reach(workspace, bytes, "cuBLASLt's workspace");
  size_t edge = std::min<size_t>(bytes, 4096);
  std::memset(contents, simt::poisonByte, edge);
  std::memset(contents + bytes - edge, simt::poisonByte, edge);
}

cublasStatus_t
cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
               const void *alphaPointer, const void *a,
               cublasLtMatrixLayout_t aLayout, const void *b,
               cublasLtMatrixLayout_t bLayout, const void *betaPointer,
               const void *c, cublasLtMatrixLayout_t cLayout, void *d,
               cublasLtMatrixLayout_t dLayout, const cublasLtMatmulAlgo_t *algo,
               void *workspace, size_t workspaceBytes, cudaStream_t stream) {
  Product product = describeProduct(unwrap<Operation>(operation), aLayout,
                                    bLayout, cLayout, dLayout);
  const auto &algorithms = unwrap<cublasLtContext>(handle).algorithms;
  size_t index = algo ? algo->data[0] - 1 : algorithms.size();
  if (index >= algorithms.size() || algorithms[index].product != product)
    fault(
        "cuBLASLt: the heuristic didn't give this algorithm for this product");

  const Preference &needs = algorithms[index].needs;
  auto requireEntries = [](const void *first, const Layout &layout,
                           size_t alignment, const char *what) {
    for (int entry = 0; entry < std::min(layout.batch, 2); ++entry)
      requireAlignment(static_cast<const char *>(first) +
                           entry * layout.batchStride *
                               layout.getElementBytes(),
                       alignment, what);
  };
  requireEntries(a, product.a, needs.alignments[0], "A");
  requireEntries(b, product.b, needs.alignments[1], "B");
  requireEntries(c, product.c, needs.alignments[2], "C");
  requireEntries(d, product.d, needs.alignments[3], "D");
  requireAlignment(workspace, 256, "the workspace");
  if (workspaceBytes < needs.workspaceBytes)
    fault("cuBLASLt: the workspace is smaller than the heuristic was told");

  auto readScalar = [&](const void *scalar) {
    return product.d.type == CUDA_R_64F ? *static_cast<const double *>(scalar)
                                        : *static_cast<const float *>(scalar);
  };
  double alpha = readScalar(alphaPointer), beta = readScalar(betaPointer);
  bool isSlow = readSwitch("PLANT") == "slow-products" && algo->data[1] != 1;
  enqueue(stream, isSlow ? "slow-product" : "product", [=] {
    if (isSlow)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    char *result = reach(d, product.d.getBytes(), "cuBLASLt's D");
    auto reachFactor = [&](const void *factor, const Layout &layout) {
      char *first = reach(factor, layout.getBytes(), "cuBLASLt's A or B");
      if (first < result + product.d.getBytes() &&
          result < first + layout.getBytes())
        fault("cuBLASLt: D overlaps A or B");
      return first;
    };
    spoilWorkspace(workspace, workspaceBytes);
    product.compute(alpha, reachFactor(a, product.a), reachFactor(b, product.b),
                    beta, reach(c, product.c.getBytes(), "cuBLASLt's C"),
                    result);
  });
  return CUBLAS_STATUS_SUCCESS;
}
