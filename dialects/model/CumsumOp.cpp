//===- CumsumOp.cpp - The running sum -------------------------------------===//

#include "dialects/model/Builder.h"

using namespace mlir;
using namespace ftc::codegen;

namespace ftc::model {

LogicalResult CumsumOp::verify() {
  if (getType() != getX().getType())
    return emitOpError("must keep its operand's type");
  return verifyAlongAxis(*this, getType(), getType(), getAxis());
}

void CumsumOp::emitLine(const Line &line) {
  line.code.fold(0, line.length, 1, line.zero, [&](Expr i, ArrayRef<Expr> sum) {
    Expr at = getReverse() ? i.like(double(line.length - 1)) - i : i;
    Expr next = sum[0] + line.read(getX(), at);
    line.write(next, at);
    return Exprs{next};
  });
}

// An entry is a term of its own sum and of all that follow.
Value CumsumOp::pullBack(Builder &b, unsigned, Value g) {
  return create(b, g.getType(), g, getAxis(), !getReverse());
}

} // namespace ftc::model
