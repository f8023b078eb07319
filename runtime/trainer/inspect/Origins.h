//===- Origins.h - What each launch computes, and for which line ----------===//

#ifndef FTC_RUNTIME_TRAINER_INSPECT_ORIGINS_H
#define FTC_RUNTIME_TRAINER_INSPECT_ORIGINS_H

#include "runtime/trainer/inspect/ArenaTensor.h"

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
  Json attributes;
  /// Its op's number in the kernel, and the place of that op where the kernel
  /// was first met.
  size_t position, place;

  bool isReduction() const {
    return op == "sum" || op == "partial_sum" || op == "max" || op == "dot";
  }
  std::optional<size_t> findAxis(std::string_view name) const;
  /// Its shape in a launch, were it stored at `offset`.
  ArenaTensor lay(const KernelLaunch &launch, size_t offset = 0) const;
};

struct KernelBody {
  /// The inputs come first.
  std::vector<KernelValue> values;
  std::vector<size_t> results;
};

/// The plan's field `origins`, decoded.
class Origins {
public:
  explicit Origins(const Plan &plan);

  const KernelBody &getBody(const KernelLaunch &launch) const {
    return bodies.at(launch.kernel);
  }
  /// Of a function's launch as a whole, or of one value of its kernel.
  const RecipePlace &getPlace(std::string_view function, size_t launch,
                              const KernelValue *value = nullptr) const;

  /// A kernel's name, or a library call's shape.
  std::string getLabel(const Launch &launch) const;

  struct Tensors {
    std::vector<ArenaTensor> inputs, outputs;
  };
  /// A copy and a collective have none.
  Tensors getTensors(const Launch &launch) const;

private:
  void placeVariant(const std::string &name);

  const Plan &plan;
  std::vector<RecipePlace> places;
  std::vector<KernelBody> bodies;
  std::vector<std::vector<size_t>> sites;
  std::map<std::string, std::vector<size_t>, std::less<>> functions;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_INSPECT_ORIGINS_H
