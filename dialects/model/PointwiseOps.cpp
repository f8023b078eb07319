//===- PointwiseOps.cpp - The arithmetic and gradient of each -------------===//
//
// No multiplication is contracted into an FMA here. So a value has the same
// bits in every kernel that recomputes it, which the gradient of max relies on.
//
// A gradient is made of ordinary ops, so an activation is saved by being used
// here. test/parity checks each rule by finite differences.
//
//===----------------------------------------------------------------------===//

#include "dialects/model/Builder.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace ftc::codegen;

namespace ftc::model {

static Value one(Builder &b, Value like) { return b.constant(1, like); }

/// Lets the gradient through where `condition` is `wanted`.
static Value gate(Builder &b, Value condition, bool wanted, Value gradient) {
  Value zero = b.constant(0, gradient);
  return wanted ? b.select(condition, gradient, zero)
                : b.select(condition, zero, gradient);
}

static Expr inverse(Expr x) { return x.like(1) / x; }

//===----------------------------------------------------------------------===//
// Of one operand
//===----------------------------------------------------------------------===//

Expr NegOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return x[0] * -1; }
Value NegOp::pullBack(Builder &b, unsigned, Value g) { return b.neg(g); }

Expr AbsOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  return code.apply<math::AbsFOp>(x[0]);
}
Value AbsOp::pullBack(Builder &b, unsigned, Value g) {
  Value zero = b.constant(0, g);
  return b.select(b.compare(Predicate::Lt, getX(), zero), b.neg(g),
                  gate(b, b.compare(Predicate::Gt, getX(), zero), true, g));
}

Expr FloorOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  return code.apply<math::FloorOp>(x[0]);
}
Value FloorOp::pullBack(Builder &, unsigned, Value) { return {}; }

Expr StopGradientOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return x[0]; }
Value StopGradientOp::pullBack(Builder &, unsigned, Value) { return {}; }

Expr ExpOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return exp(x[0]); }
Value ExpOp::pullBack(Builder &b, unsigned, Value g) {
  return b.mul(g, getResult());
}

Expr LogOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return log(x[0]); }
Value LogOp::pullBack(Builder &b, unsigned, Value g) {
  return b.div(g, getX());
}

Expr Log1pOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  return code.apply<math::Log1pOp>(x[0]);
}
Value Log1pOp::pullBack(Builder &b, unsigned, Value g) {
  return b.div(g, b.add(getX(), one(b, g)));
}

Expr SqrtOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  return code.apply<math::SqrtOp>(x[0]);
}
Value SqrtOp::pullBack(Builder &b, unsigned, Value g) {
  return b.div(g, b.scale(getResult(), 2));
}

Expr RsqrtOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  return inverse(code.apply<math::SqrtOp>(x[0]));
}
Value RsqrtOp::pullBack(Builder &b, unsigned, Value g) {
  Value y = getResult();
  return b.mul(g, b.scale(b.mul(b.mul(y, y), y), -0.5));
}

Expr SinOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  return code.apply<math::SinOp>(x[0]);
}
Value SinOp::pullBack(Builder &b, unsigned, Value g) {
  return b.mul(g, b.unary<CosOp>(getX()));
}

Expr CosOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  return code.apply<math::CosOp>(x[0]);
}
Value CosOp::pullBack(Builder &b, unsigned, Value g) {
  return b.neg(b.mul(g, b.unary<SinOp>(getX())));
}

Expr TanhOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  return code.apply<math::TanhOp>(x[0]);
}
Value TanhOp::pullBack(Builder &b, unsigned, Value g) {
  return b.mul(g, b.sub(one(b, g), b.mul(getResult(), getResult())));
}

Expr ErfOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  return code.apply<math::ErfOp>(x[0]);
}
Value ErfOp::pullBack(Builder &b, unsigned, Value g) {
  Value bell = b.unary<ExpOp>(b.neg(b.mul(getX(), getX())));
  return b.mul(g, b.scale(bell, 2 * std::numbers::inv_sqrtpi));
}

Expr SigmoidOp::emitArithmetic(Code &, ArrayRef<Expr> x) {
  return inverse(exp(x[0] * -1) + 1);
}
Value SigmoidOp::pullBack(Builder &b, unsigned, Value g) {
  return b.mul(g, b.mul(getResult(), b.sub(one(b, g), getResult())));
}

Expr CastOp::emitArithmetic(Code &, ArrayRef<Expr> x) {
  return convert(x[0], getType().getElementType());
}
Value CastOp::pullBack(Builder &b, unsigned, Value g) {
  return b.cast(g, getX().getType().getElementType());
}
bool CastOp::isLinearIn(unsigned) { return getType().isFloat(); }

Expr BroadcastOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return x[0]; }
Value BroadcastOp::pullBack(Builder &, unsigned, Value g) { return g; }

Expr UniformOp::emitArithmetic(Code &, ArrayRef<Expr> x) {
  return emitUniform(x[0], getType().getElementType());
}

//===----------------------------------------------------------------------===//
// Of several operands
//===----------------------------------------------------------------------===//

Expr AddOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return x[0] + x[1]; }
Value AddOp::pullBack(Builder &, unsigned, Value g) { return g; }

Expr SubOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return x[0] - x[1]; }
Value SubOp::pullBack(Builder &b, unsigned operand, Value g) {
  return operand == 0 ? g : b.neg(g);
}

Expr MulOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return x[0] * x[1]; }
Value MulOp::pullBack(Builder &b, unsigned operand, Value g) {
  return b.mul(g, getOperand(1 - operand));
}

Expr DivOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return x[0] / x[1]; }
Value DivOp::pullBack(Builder &b, unsigned operand, Value g) {
  Value quotient = b.div(g, getRhs());
  return operand == 0 ? quotient : b.neg(b.mul(quotient, getResult()));
}
bool DivOp::isLinearIn(unsigned operand) { return operand == 0; }

Expr PowOp::emitArithmetic(Code &code, ArrayRef<Expr> x) {
  Expr base = x[0], power = x[1];
  // LLVM finds the square itself, but calls libm for the cube in GELU.
  if (constantValue(getRhs()) == 3.0)
    return base * base * base;
  if (base.isVector() || power.isVector())
    std::tie(base, power) = std::pair(widen(base), widen(power));
  return code.wrap(math::PowFOp::create(code, base.get(), power.get()));
}
Value PowOp::pullBack(Builder &b, unsigned operand, Value g) {
  // At x = 0 and y = 0 the formulas give 0 * inf, where the limits are 0.
  Value x = getLhs(), y = getRhs();
  Value slope = operand == 0 ? b.mul(y, b.binary<PowOp>(x, b.sub(y, one(b, y))))
                             : b.mul(getResult(), b.unary<LogOp>(x));
  Value isFlat =
      b.compare(Predicate::Eq, operand == 0 ? y : x, b.constant(0, g));
  return gate(b, isFlat, false, b.mul(g, slope));
}

Expr MaximumOp::emitArithmetic(Code &, ArrayRef<Expr> x) {
  return max(x[0], x[1]);
}
Value MaximumOp::pullBack(Builder &b, unsigned operand, Value g) {
  return gate(b, b.compare(Predicate::Gt, getLhs(), getRhs()), operand == 0, g);
}

Expr MinimumOp::emitArithmetic(Code &, ArrayRef<Expr> x) {
  return min(x[0], x[1]);
}
Value MinimumOp::pullBack(Builder &b, unsigned operand, Value g) {
  return gate(b, b.compare(Predicate::Lt, getLhs(), getRhs()), operand == 0, g);
}

Expr SelectOp::emitArithmetic(Code &, ArrayRef<Expr> x) {
  return select(x[0], x[1], x[2]);
}
Value SelectOp::pullBack(Builder &b, unsigned operand, Value g) {
  return gate(b, getCondition(), operand == 1, g);
}

Expr AndOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return x[0] & x[1]; }

Expr OrOp::emitArithmetic(Code &, ArrayRef<Expr> x) { return x[0] | x[1]; }

Expr HashOp::emitArithmetic(Code &, ArrayRef<Expr> x) {
  return emitHash(x[0], x[1]);
}

Expr CompareOp::emitArithmetic(Code &, ArrayRef<Expr> x) {
  Expr lhs = x[0], rhs = x[1];
  switch (getPredicate()) {
  case Predicate::Eq:
    return equal(lhs, rhs);
  case Predicate::Ne:
    return equal(equal(lhs, rhs), 0);
  case Predicate::Lt:
    return lhs < rhs;
  case Predicate::Le:
    return lhs <= rhs;
  case Predicate::Gt:
    return rhs < lhs;
  case Predicate::Ge:
    return rhs <= lhs;
  }
  llvm_unreachable("unknown predicate");
}

} // namespace ftc::model
