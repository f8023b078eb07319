//===- PlanOrigins.h - What each launch computes, and why -----------------===//

#ifndef FTC_RUNTIME_CORE_PLAN_PLANORIGINS_H
#define FTC_RUNTIME_CORE_PLAN_PLANORIGINS_H

#include "support/Formula.h"

#include <map>
#include <optional>
#include <vector>

namespace ftc {

/// The recipe's name for a value, which may be empty, and its line.
struct RecipePlace {
  std::string name, line;
};

/// An input of a kernel, or a result of one of its ops.
struct KernelValue {
  /// Without its dialect, or `input`.
  std::string op;
  /// Indices of values.
  std::vector<size_t> operands;
  std::string dtype;

  struct Axis {
    std::string name;
    int64_t size;
    /// Which of the launch's extents it follows, or -1.
    int extent;
  };
  std::vector<Axis> axes;
  /// How to work out one element, if the op is pointwise or moves elements.
  Formula formula;
  /// Whether it sums the product of its operands, or takes their maximum.
  bool isSum = false, isMaximum = false;
  /// Of attention: the most keys that a query sees, or 0 for all.
  std::optional<int64_t> window;
  /// Its op's number in the kernel, and the place of that op where the kernel
  /// was first met.
  size_t position, place;

  bool isReduction() const { return isSum || isMaximum; }
  std::optional<size_t> findAxis(std::string_view name) const {
    for (size_t i = 0; i < axes.size(); ++i)
      if (axes[i].name == name)
        return i;
    return std::nullopt;
  }
};

struct KernelBody {
  /// The inputs come first.
  std::vector<KernelValue> values;
  std::vector<size_t> results;
};

/// What a trainer profiles its launches by, and explains a NaN with.
struct PlanOrigins {
  std::vector<RecipePlace> places;
  /// One for each kernel.
  std::vector<KernelBody> bodies;
  /// Indices of places: that of a launch, and then that of each op of its
  /// kernel, since equal kernels from different lines are one.
  std::vector<std::vector<size_t>> sites;
  /// The index of each launch's site.
  std::map<std::string, std::vector<size_t>, std::less<>> functions;
};

} // namespace ftc

#endif // FTC_RUNTIME_CORE_PLAN_PLANORIGINS_H
