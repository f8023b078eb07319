//===- Formula.h - One element of an op, worked out on the host -----------===//

#ifndef FTC_SUPPORT_FORMULA_H
#define FTC_SUPPORT_FORMULA_H

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ftc {

/// The scalar code that a back end is given for one element of an op. So the
/// search for a NaN, and the folding of a recipe's numbers, know no op by name.
struct Formula {
  struct Step {
    /// `constant`, `coordinate`, `read`, `length`, `select`, `convert`, the
    /// predicate of a comparison, or an op of MLIR's `arith` or `math`.
    std::string op;
    /// Earlier steps. A read has one for each axis, or none if it matches the
    /// axes by name. A length has the position of its axis.
    std::vector<size_t> operands;
    /// `f64` for any float, `i32` for a boolean too, or `index`.
    std::string dtype;
    /// A constant's value, a coordinate's axis, or else an operand of the op.
    double number = 0;

    /// Whether `evaluate` can take it.
    bool isKnown() const;
  };

  /// The element that is wanted, and the op's operands.
  struct Inputs {
    virtual ~Inputs() = default;
    virtual int64_t getCoordinate(size_t axis) = 0;
    virtual int64_t getLength(size_t operand, size_t axis) = 0;
    virtual double read(size_t operand, std::span<const int64_t> at) = 0;
  };

  /// Floats are computed in f64. The side that a select leaves is not read.
  double evaluate(Inputs &inputs) const;
  int64_t countFlops() const;

  bool empty() const { return steps.empty(); }

  /// The last is the result.
  std::vector<Step> steps;
};

} // namespace ftc

#endif // FTC_SUPPORT_FORMULA_H
