//===- Fallbacks.h - Kernels that do the libraries' work ------------------===//
//
// Attention, convolutions and matrix products are templates in the prelude.
// This chooses their tiling, and writes the kernels that instantiate them.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_PASSES_EMIT_CUDA_FALLBACKS_H
#define FTC_PASSES_EMIT_CUDA_FALLBACKS_H

#include "runtime/core/plan/ConvolutionShape.h"

#include <cstdint>
#include <string>
#include <vector>

namespace ftc::cuda {

/// A kernel and its launch, which is the same on every architecture.
struct KernelText {
  std::string text;
  int64_t blocks, threads, sharedBytes;
  /// The files of the prelude that it needs after Base.cuh, in order.
  std::vector<std::string> preludes;
};

struct AttentionShape {
  bool backward;
  /// `f32`, `f64`, `bf16` or `f16`.
  std::string dtype;
  /// `tokens` is the bound.
  int64_t tokens, heads, kvHeads, head, window;
  /// The kernel takes `seeds` unless `dropout` is zero.
  double scale, dropout;
  /// The bound of the keys if they have places, or else 0.
  int64_t keys = 0;
};

struct ProductShape {
  std::string input, output;
  bool transposeA, transposeB;
  /// Groups are a batch too.
  bool batched = false, grouped = false;
};

/// Refuses a head of more than 256 elements.
KernelText writeAttention(const std::string &symbol,
                          const AttentionShape &shape);
KernelText writeProduct(const std::string &symbol, const ProductShape &shape);

/// `function` is one of Dense.cuh's.
KernelText writeDenseCopy(std::string_view function, const std::string &symbol);

/// `examples` is the bound.
KernelText writeConvolution(const std::string &symbol,
                            const ConvolutionShape &shape, int64_t examples);

} // namespace ftc::cuda

#endif // FTC_PASSES_EMIT_CUDA_FALLBACKS_H
