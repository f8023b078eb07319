//===- ModelOps.h - The ops of the model dialect --------------------------===//

#ifndef FTC_DIALECTS_MODEL_MODELOPS_H
#define FTC_DIALECTS_MODEL_MODELOPS_H

#include "dialects/codegen/Elements.h"
#include "dialects/model/ModelTypes.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace ftc::model {

class Builder;

/// Checks that `whole` has each axis of `part`, at the same length.
mlir::LogicalResult verifyAxesWithin(mlir::Operation *op, NamedTensorType part,
                                     NamedTensorType whole);

/// Checks that `from` and `to` differ at most in the length of a static `axis`.
mlir::LogicalResult verifyAlongAxis(mlir::Operation *op, NamedTensorType from,
                                    NamedTensorType to, llvm::StringRef axis);

enum class Combiner : char { Sum, Max };

struct PrimitiveSyntax {
  const char *arguments, *summary;
  bool takesIntegers;
};

// ModelInterfaces.td says what these traits mean.

template <typename OpT>
struct Free : mlir::OpTrait::TraitBase<OpT, Free> {};

template <typename OpT>
struct RecipePrimitive : mlir::OpTrait::TraitBase<OpT, RecipePrimitive> {};

template <typename OpT>
struct Handwritten : mlir::OpTrait::TraitBase<OpT, Handwritten> {
  bool mixes(mlir::OpOperand &, const Axis &) { return true; }
};

template <typename OpT>
struct AlongAxis : mlir::OpTrait::TraitBase<OpT, AlongAxis> {
  bool mixes(mlir::OpOperand &, const Axis &axis) {
    return axis.name == static_cast<OpT *>(this)->getAxis();
  }
};

template <typename OpT>
struct Pointwise : mlir::OpTrait::TraitBase<OpT, Pointwise> {
  bool mixes(mlir::OpOperand &, const Axis &) { return false; }

  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    auto result = llvm::dyn_cast<NamedTensorType>(op->getResultTypes()[0]);
    for (mlir::Type type : op->getOperandTypes())
      if (auto operand = llvm::dyn_cast<NamedTensorType>(type);
          operand && result && failed(verifyAxesWithin(op, operand, result)))
        return mlir::failure();
    return mlir::success();
  }
};

} // namespace ftc::model

#include "dialects/model/ModelEnums.h.inc"
#include "dialects/model/ModelInterfaces.h.inc"

#define GET_OP_CLASSES
#include "dialects/model/ModelOps.h.inc"

namespace ftc::model {

/// The number that `value` is, if a constant defines it.
std::optional<double> constantValue(mlir::Value value);

/// A weight with four axes is taken for a convolution's filter. It and its
/// optimizer state keep last the axis that files, as PyTorch, have second.
inline bool isKeptChannelsLast(Role role, NamedTensorType type) {
  return type.getRank() == 4 &&
         (role == Role::Parameter || role == Role::Base || role == Role::State);
}

/// The axes that a reduction or a product sums away.
Axes reducedAxes(mlir::Operation *op);

/// Whether `op` is a reduction that adds its terms.
bool isSummation(mlir::Operation *op);

/// Those of a `Costly` op. Any other has none worth counting.
double countFlops(mlir::Operation *op, int64_t length);

/// Whether `op` can be computed on any part of `axis` by itself, from that part
/// of the operands that `axis` leads and the whole of the others.
bool isRowWise(mlir::Operation *op, const Axis &axis);

} // namespace ftc::model

#endif // FTC_DIALECTS_MODEL_MODELOPS_H
