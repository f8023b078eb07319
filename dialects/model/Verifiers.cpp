//===- Verifiers.cpp - The constraints of the model dialect's ops ---------===//

#include "dialects/model/ModelOps.h"

using namespace mlir;
using namespace ftc::model;

LogicalResult ftc::model::verifyAxesWithin(Operation *op, NamedTensorType part,
                                           NamedTensorType whole) {
  for (const Axis &axis : part.getAxes())
    if (!llvm::is_contained(whole.getAxes(), axis))
      return op->emitOpError("expects ")
             << whole << " to have the axis " << axis.name << " of " << part;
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

LogicalResult BlockOp::verifyRegions() {
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || yield.getOperandTypes() != getResultTypes())
    return emitOpError("must end by yielding its result types");
  return success();
}

LogicalResult IotaOp::verify() {
  if (getType().getRank() != 1)
    return emitOpError("must have one axis");
  return success();
}

LogicalResult SumOp::verify() {
  return verifyAxesWithin(*this, getType(), getX().getType());
}

LogicalResult MaxOp::verify() {
  return verifyAxesWithin(*this, getType(), getX().getType());
}

LogicalResult DotOp::verify() {
  NamedTensorType lhs = getLhs().getType(), rhs = getRhs().getType();
  if (lhs.getElementType() != rhs.getElementType())
    return emitOpError("expects operands of one element type");
  if (Type result = getType().getElementType();
      result != lhs.getElementType() && !(lhs.isHalf() && result.isF32()))
    return emitOpError("expects a result of the operands' element type");
  // Each axis is in at least two of the three types.
  std::array types{lhs, rhs, getType()};
  for (NamedTensorType type : types)
    for (const Axis &axis : type.getAxes())
      if (llvm::count_if(types, [&](NamedTensorType other) {
            return llvm::is_contained(other.getAxes(), axis);
          }) < 2)
        return emitOpError("has axis ") << axis.name << " in only one type";
  return success();
}

LogicalResult ReshapeOp::verify() {
  UntouchedAxes untouched = untouchedAxes(*this);
  auto changed = [&](Value value) {
    return getType().with(axesOf(value)
                              .drop_front(untouched.leading)
                              .drop_back(untouched.trailing));
  };
  NamedTensorType from = changed(getX()), to = changed(getResult());
  if (from.isDynamic() || to.isDynamic())
    return emitOpError("can't split or merge a dynamic axis");
  if (from.getNumElements() != to.getNumElements())
    return emitOpError("changes the number of elements");
  return success();
}

/// Checks that `part` is `whole` but for being shorter along a static `axis`.
static LogicalResult verifyWindow(Operation *op, NamedTensorType part,
                                  NamedTensorType whole, StringRef axis,
                                  int64_t start) {
  if (!part.has(axis) || !whole.has(axis) || part.getAxis(axis).isDynamic() ||
      whole.getAxis(axis).isDynamic())
    return op->emitOpError("expects a static axis called ") << axis;
  if (whole.replacing(axis, part.getAxis(axis)) != part)
    return op->emitOpError("changes an axis other than ") << axis;
  if (start < 0 || start + part.getAxis(axis).size > whole.getAxis(axis).size)
    return op->emitOpError("reaches outside the axis ") << axis;
  return success();
}

LogicalResult SliceOp::verify() {
  return verifyWindow(*this, getType(), getX().getType(), getAxis(),
                      getStartAttr().getInt());
}

LogicalResult PadOp::verify() {
  return verifyWindow(*this, getX().getType(), getType(), getAxis(),
                      getStartAttr().getInt());
}

LogicalResult FlipOp::verify() {
  if (getType() != getX().getType())
    return emitOpError("must keep its operand's type");
  return verifyWindow(*this, getType(), getType(), getAxis(), 0);
}

static LogicalResult verifyLookup(Operation *op, NamedTensorType table,
                                  NamedTensorType indices, StringRef axis,
                                  NamedTensorType entries) {
  if (!table.has(axis))
    return op->emitOpError("expects an axis called ") << axis;
  if (indices.getRank() != 1)
    return op->emitOpError("expects indices with one axis");
  Axes expected(table.getAxes());
  expected[*table.find(axis)] = indices.getAxes().front();
  if (entries.getAxes() != ArrayRef(expected) ||
      entries.getElementType() != table.getElementType())
    return op->emitOpError("expects the indices' axis in place of ") << axis;
  return success();
}

LogicalResult TakeOp::verify() {
  return verifyLookup(*this, getX().getType(), getIndices().getType(),
                      getAxis(), getType());
}

LogicalResult ScatterAddOp::verify() {
  if (getType() != getBase().getType())
    return emitOpError("must keep its base's type");
  return verifyLookup(*this, getType(), getIndices().getType(), getAxis(),
                      getUpdates().getType());
}

template <typename OpT>
static LogicalResult verifyAttention(OpT op) {
  ArrayRef<Axis> query = axesOf(op.getQuery()), key = axesOf(op.getKey());
  if (query.size() != 3 || key.size() != 3 ||
      (query[0] != key[0] && !op.getPlaces()) || query[2] != key[2] ||
      query[1].isDynamic() || query[2].isDynamic() || key[1].isDynamic())
    return op.emitOpError("expects [tokens, heads, head] and "
                          "[tokens, kv_heads, head]");
  if (query[1].size % key[1].size != 0)
    return op.emitOpError("expects kv_heads to divide heads");
  if (axesOf(op.getPositions()) != query.take_front() ||
      (op.getSeeds() && axesOf(op.getSeeds()) != query.take_front()))
    return op.emitOpError("expects a position and a seed for each token");
  if (op.getPlaces() && (axesOf(op.getPlaces()) != query.take_front() ||
                         !key[0].isDynamic() || op.getSeeds()))
    return op.emitOpError("expects a place for each token among a dynamic "
                          "number of keys, and then no dropout");
  if (axesOf(op.getLogSum()) != query.drop_back())
    return op.emitOpError("expects a log_sum for each token and head");
  double dropout = op.getDropout().convertToDouble();
  if (dropout < 0 || dropout >= 1 || (dropout > 0) != bool(op.getSeeds()))
    return op.emitOpError("expects a dropout in [0, 1), with seeds unless 0");
  return success();
}

LogicalResult AttentionOp::verify() { return verifyAttention(*this); }
LogicalResult AttentionGradOp::verify() { return verifyAttention(*this); }
