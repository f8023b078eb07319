//===- Shape.cpp - The sizes of a tensor's axes ---------------------------===//

#include "support/Shape.h"

#include <fmt/ranges.h>
#include <numeric>

using namespace ftc;

size_t ftc::countElements(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t(1),
                         std::multiplies<>());
}

std::string ftc::formatShape(const Shape &shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}
