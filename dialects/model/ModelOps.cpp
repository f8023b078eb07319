//===- ModelOps.cpp - The dialect, and questions about its ops ------------===//

#include "dialects/model/ModelOps.h"

using namespace mlir;
using namespace ftc::model;

#include "dialects/model/ModelDialect.cpp.inc"
#include "dialects/model/ModelEnums.cpp.inc"
#include "dialects/model/ModelInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/model/ModelOps.cpp.inc"

void ModelDialect::initialize() {
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "dialects/model/ModelOps.cpp.inc"
      >();
}

void VariableOp::build(OpBuilder &builder, OperationState &state, Role role,
                       StringRef name, NamedTensorType type) {
  build(builder, state, role, name, type, /*init=*/nullptr,
        /*init_value=*/nullptr, /*frozen=*/false, /*offset=*/nullptr,
        /*buffer=*/false);
}

std::optional<double> ftc::model::constantValue(Value value) {
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return constant.getValue().convertToDouble();
  return std::nullopt;
}

Axes ftc::model::reducedAxes(Operation *op) {
  return axesMissingFrom(typeOf(op->getResult(0)), typeOf(op->getOperand(0)));
}

UntouchedAxes ftc::model::untouchedAxes(ReshapeOp op) {
  ArrayRef<Axis> from = axesOf(op.getX()), to = axesOf(op);
  size_t shorter = std::min(from.size(), to.size());
  UntouchedAxes untouched;
  while (untouched.leading < shorter &&
         from[untouched.leading].isAsLongAs(to[untouched.leading]))
    ++untouched.leading;
  while (untouched.leading + untouched.trailing < shorter &&
         from.rbegin()[untouched.trailing].isAsLongAs(
             to.rbegin()[untouched.trailing]))
    ++untouched.trailing;
  return untouched;
}

bool ftc::model::isRowWise(OpOperand &operand, const Axis &axis) {
  Operation *op = operand.getOwner();
  if (!typeOf(operand.get()).isLedBy(axis) || op->getNumResults() != 1 ||
      !typeOf(op->getResult(0)).isLedBy(axis))
    return false;
  if (isa<TakeOp>(op) && operand.getOperandNumber() == 1)
    return true;
  if (isa<SliceOp, PadOp, FlipOp, ResampleOp, TakeOp>(op))
    return op->getAttr("axis") != axis.name;
  return op->hasTrait<Pointwise>() || isa<SumOp, MaxOp, DotOp, ReshapeOp>(op);
}

bool ftc::model::isRowWise(Operation *op, const Axis &axis) {
  auto follows = [&](OpOperand &operand) { return isRowWise(operand, axis); };
  // A reshape of something without the axis makes the axis from other ones.
  bool mayLackAxis = !isa<ReshapeOp, IotaOp, ReadOp>(op) &&
                     isa<ModelDialect>(op->getDialect()) &&
                     op->getNumResults() == 1 && op->getNumRegions() == 0 &&
                     typeOf(op->getResult(0)).isLedBy(axis);
  if (!mayLackAxis)
    return isa<ReshapeOp>(op) && follows(op->getOpOperand(0));
  return llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
    return follows(operand) || !typeOf(operand.get()).has(axis.name);
  });
}
