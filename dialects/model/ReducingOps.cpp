//===- ReducingOps.cpp - Sums, maxima and products ------------------------===//

#include "dialects/model/Builder.h"

using namespace mlir;

namespace ftc::model {

LogicalResult SumOp::verify() {
  return verifyAxesWithin(*this, getType(), getX().getType());
}

Value SumOp::pullBack(Builder &, unsigned, Value g) { return g; }

LogicalResult MaxOp::verify() {
  return verifyAxesWithin(*this, getType(), getX().getType());
}

Combiner MaxOp::getCombiner() { return Combiner::Max; }

Value MaxOp::pullBack(Builder &b, unsigned, Value g) {
  // Ties share the gradient equally.
  Value isMax = b.compare(Predicate::Eq, getX(), getResult());
  Value ties =
      b.sum(b.cast(isMax, getType().getElementType()), reducedAxes(*this));
  Value share = b.div(g, ties);
  return b.select(isMax, share, b.constant(0, share));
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

Value DotOp::pullBack(Builder &b, unsigned operand, Value g) {
  return DotOp::create(b, getOperand(operand).getType(), g,
                       getOperand(1 - operand));
}

double DotOp::countFlops(int64_t) {
  return 2 * double(getType().getNumElements()) *
         double(volume(reducedAxes(*this)));
}

} // namespace ftc::model
