//===- ConvolutionShape.cpp - A convolution, but for its examples ---------===//

#include "runtime/core/plan/ConvolutionShape.h"

#include <fmt/format.h>

using namespace ftc;

std::array<int64_t, 4> ConvolutionShape::getSizes(Part part,
                                                  int64_t examples) const {
  if (part == Filter)
    return {outputChannels, kernel[0], kernel[1], inputChannels / groups};
  if (part == Input)
    return {examples, inputSize[0], inputSize[1], inputChannels};
  return {examples, outputSize[0], outputSize[1], outputChannels};
}

int64_t ConvolutionShape::countElements(Part part, int64_t examples) const {
  auto [leading, height, width, channels] = getSizes(part, examples);
  return leading * height * width * channels;
}

double ConvolutionShape::countFlops(int64_t examples) const {
  return 2 * double(countElements(Filter, examples)) *
         double(examples * outputSize[0] * outputSize[1]);
}

std::string ConvolutionShape::describe() const {
  auto unlessOne = [](const char *name, Pair pair) {
    return pair == Pair{1, 1}
               ? ""
               : fmt::format(" {} {}x{}", name, pair[0], pair[1]);
  };
  return fmt::format(
      "convolution {}x{}{}{} {} -> {}{} at {}x{}, {}{}", kernel[0], kernel[1],
      unlessOne("stride", stride), unlessOne("dilation", dilation),
      inputChannels, outputChannels,
      groups > 1 ? fmt::format(" in {} groups", groups) : "", inputSize[0],
      inputSize[1], std::array{"input", "filter", "output"}[computes],
      accumulate ? "+" : "");
}
