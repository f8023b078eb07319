//===- VariableOps.cpp - Variables and blocks -----------------------------===//

#include "dialects/model/ModelOps.h"

using namespace mlir;

namespace ftc::model {

void VariableOp::build(OpBuilder &builder, OperationState &state, Role role,
                       StringRef name, NamedTensorType type) {
  build(builder, state, role, name, type, /*init=*/nullptr,
        /*init_value=*/nullptr, /*frozen=*/false, /*offset=*/nullptr,
        /*buffer=*/false);
}

LogicalResult VariableOp::verify() {
  bool isParameter = getRole() == Role::Parameter;
  if ((isParameter || getRole() == Role::Base) != (getInit() && getInitValue()))
    return emitOpError("must have an init if and only if it is a parameter");
  if (getFrozen() && !isParameter)
    return emitOpError("can be frozen only if it is a parameter");
  if (getType().isDynamic() &&
      !llvm::is_contained({Role::Input, Role::Output, Role::Scratch},
                          getRole()))
    return emitOpError("can have a dynamic axis only if it is an input, an "
                       "output or scratch");
  return success();
}

static LogicalResult verifyAccess(Operation *op, FlatSymbolRefAttr name,
                                  Type type, SymbolTableCollection &symbols) {
  auto variable = symbols.lookupNearestSymbolFrom<VariableOp>(op, name);
  if (!variable)
    return op->emitOpError("names no variable: ") << name;
  if (variable.getType() != type)
    return op->emitOpError("expects the type of ")
           << name << ", " << variable.getType();
  return success();
}

LogicalResult ReadOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, getVariableAttr(), getType(), symbols);
}

LogicalResult WriteOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, getVariableAttr(), getValue().getType(), symbols);
}

LogicalResult BlockOp::verifyRegions() {
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || yield.getOperandTypes() != getResultTypes())
    return emitOpError("must end by yielding its result types");
  return success();
}

} // namespace ftc::model
