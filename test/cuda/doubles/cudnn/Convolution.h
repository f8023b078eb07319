//===- Convolution.h - A graph that is one convolution --------------------===//

#ifndef FTC_TEST_CUDA_DOUBLES_CUDNN_CONVOLUTION_H
#define FTC_TEST_CUDA_DOUBLES_CUDNN_CONVOLUTION_H

#include "test/cuda/doubles/cudnn/Interpreter.h"

#include <array>

namespace doubles {

/// Computes from the descriptors alone, with dimensions in cuDNN's order.
class Convolution {
public:
  /// Empty for any other graph. Faults on what cuDNN can't run on `arch`.
  static std::optional<Convolution> decode(const Descriptor &graph, int arch);

  void run(const Bindings &bindings) const;

  /// x, w and y, or their gradients, have the identifiers in `ids`.
  std::map<TensorId, TensorInfo> tensors;
  std::array<TensorId, 3> ids;
  /// The place in `ids` of the one that is written.
  size_t result;

private:
  float alpha, beta;
  bool flips;
  std::vector<int64_t> stride, padding, dilation;
};

} // namespace doubles

#endif // FTC_TEST_CUDA_DOUBLES_CUDNN_CONVOLUTION_H
