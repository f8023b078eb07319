//===- ConvolutionShape.h - A convolution, but for its examples -----------===//

#ifndef FTC_RUNTIME_CORE_PLAN_CONVOLUTIONSHAPE_H
#define FTC_RUNTIME_CORE_PLAN_CONVOLUTIONSHAPE_H

#include "support/DType.h"

#include <array>
#include <cstdint>
#include <string>

namespace ftc {

/// The input and the output are [examples, height, width, channels], and the
/// filter is [output channels, height, width, input channels of a group].
struct ConvolutionShape {
  enum Part { Input, Filter, Output };
  /// Along the height, and then the width.
  using Pair = std::array<int64_t, 2>;

  /// The output, or the gradient of another part given that of the output.
  Part computes;
  DType dtype;
  /// Whether the result is added to what is there. Never for the input.
  bool accumulate;
  Pair inputSize, outputSize, kernel, stride, padding, dilation;
  int64_t inputChannels, outputChannels, groups;

  /// The four sizes of a part, in the order of memory.
  std::array<int64_t, 4> getSizes(Part part, int64_t examples) const;
  int64_t countElements(Part part, int64_t examples) const;
  /// Of the plain algorithm.
  double countFlops(int64_t examples) const;
  /// Such as `convolution 3x3 32 -> 64 at 48x48, filter+`.
  std::string describe() const;
  auto operator<=>(const ConvolutionShape &) const = default;
};

} // namespace ftc

#endif // FTC_RUNTIME_CORE_PLAN_CONVOLUTIONSHAPE_H
