//===- Storage.cpp - Ways to store a weight -------------------------------===//

#include "dialects/exec/ExecOps.h"
#include "dialects/model/Builder.h"

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

#include "dialects/exec/Storage.cpp.inc"

NamedTensorType RoundedAttr::getStoredType(NamedTensorType logical) const {
  if (!logical.isFloat() || !isa<BFloat16Type, Float16Type>(getElementType()))
    return {};
  return logical.with(getElementType());
}

Value RoundedAttr::decode(model::Builder &b, Value stored,
                          NamedTensorType logical) const {
  return b.cast(stored, logical.getElementType());
}

/// Whether `type` is `whole`, or has fewer of its rows, as a shard does.
static bool holdsRowsOf(NamedTensorType type, NamedTensorType whole) {
  if (type.getRank() == 0 || whole.getRank() == 0)
    return type == whole;
  const Axis &own = type.getAxes().front(), &all = whole.getAxes().front();
  return own.name == all.name && own.size <= all.size &&
         type.replacing(own.name, all) == whole;
}

LogicalResult ExecDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  StringAttr name = attribute.getName();
  if (name != storageAttrName && name != logicalTypeAttrName)
    return success();
  auto variable = dyn_cast<VariableOp>(op);
  // Nothing encodes a value in a step, and no checkpoint holds a base.
  if (!variable || variable.getRole() != Role::Base)
    return op->emitOpError("can have a storage only if it is a base variable");
  auto storage = op->getAttrOfType<StorageAttr>(storageAttrName);
  if (!storage)
    return op->emitOpError(
        "expects exec.storage to be a way to store a weight");

  auto lowered = op->getAttrOfType<TypeAttr>(logicalTypeAttrName);
  auto logical = dyn_cast<NamedTensorType>(lowered ? lowered.getValue()
                                                   : variable.getType());
  NamedTensorType stored =
      logical ? storage.getStoredType(logical) : NamedTensorType();
  if (!stored)
    return op->emitOpError("can't be stored as ") << storage;
  if (name == logicalTypeAttrName && !holdsRowsOf(variable.getType(), stored))
    return op->emitOpError("expects the stored type ") << stored;
  return success();
}
