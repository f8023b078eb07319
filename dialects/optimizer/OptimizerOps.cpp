//===- OptimizerOps.cpp - How gradients change parameters -----------------===//

#include "dialects/optimizer/OptimizerOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace ftc::model;
using namespace ftc::optimizer;

#include "dialects/optimizer/OptimizerDialect.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/optimizer/OptimizerOps.cpp.inc"

void OptimizerDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/optimizer/OptimizerOps.cpp.inc"
      >();
}

void GradientNormOp::build(OpBuilder &builder, OperationState &state,
                           double order) {
  build(builder, state, NamedTensorType::get({}, builder.getF64Type()),
        builder.getF64FloatAttr(order));
}

LogicalResult GradientNormOp::verify() {
  if (getOrder().convertToDouble() > 0)
    return success();
  return emitOpError("expects a positive order");
}

LogicalResult ApplyOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto parameter =
      symbols.lookupNearestSymbolFrom<VariableOp>(*this, getParameterAttr());
  if (!parameter || !parameter.isTrainable())
    return emitOpError("expects a trainable parameter");
  auto rule =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getRuleAttr());
  if (!rule || rule.getNumResults() != 1 + getSlots().size())
    return emitOpError("expects a rule that returns the parameter and slots");
  SmallVector<Type> arguments(2, parameter.getType());
  llvm::append_range(arguments, rule.getResultTypes().drop_front());
  if (rule.getArgumentTypes() != ArrayRef(arguments) ||
      rule.getResultTypes().front() != parameter.getType())
    return emitOpError("expects a rule that takes the parameter, its gradient "
                       "and the slots, and keeps their types");
  return success();
}
