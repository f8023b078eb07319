//===- Gradients.cpp - The gradient rule of each primitive ----------------===//
//
// Rules emit ordinary ops, so an activation is saved by being used here.
// test/parity checks each by finite differences.
//
//===----------------------------------------------------------------------===//

#include "dialects/model/Builder.h"

#include <numbers>

using namespace mlir;

namespace ftc::model {

static Value one(Builder &b, Value like) { return b.constant(1, like); }

/// Lets the gradient through where `condition` is `wanted`.
static Value gate(Builder &b, Value condition, bool wanted, Value gradient) {
  Value zero = b.constant(0, gradient);
  return wanted ? b.select(condition, gradient, zero)
                : b.select(condition, zero, gradient);
}

Value NegOp::pullBack(Builder &b, unsigned, Value g) { return b.neg(g); }

Value AbsOp::pullBack(Builder &b, unsigned, Value g) {
  Value zero = b.constant(0, g);
  return b.select(b.compare(Predicate::Lt, getX(), zero), b.neg(g),
                  gate(b, b.compare(Predicate::Gt, getX(), zero), true, g));
}

Value FloorOp::pullBack(Builder &, unsigned, Value) { return {}; }

Value StopGradientOp::pullBack(Builder &, unsigned, Value) { return {}; }

Value ExpOp::pullBack(Builder &b, unsigned, Value g) {
  return b.mul(g, getResult());
}

Value LogOp::pullBack(Builder &b, unsigned, Value g) {
  return b.div(g, getX());
}

Value Log1pOp::pullBack(Builder &b, unsigned, Value g) {
  return b.div(g, b.add(getX(), one(b, g)));
}

Value SqrtOp::pullBack(Builder &b, unsigned, Value g) {
  return b.div(g, b.scale(getResult(), 2));
}

Value RsqrtOp::pullBack(Builder &b, unsigned, Value g) {
  Value y = getResult();
  return b.mul(g, b.scale(b.mul(b.mul(y, y), y), -0.5));
}

Value SinOp::pullBack(Builder &b, unsigned, Value g) {
  return b.mul(g, b.unary<CosOp>(getX()));
}

Value CosOp::pullBack(Builder &b, unsigned, Value g) {
  return b.neg(b.mul(g, b.unary<SinOp>(getX())));
}

Value TanhOp::pullBack(Builder &b, unsigned, Value g) {
  return b.mul(g, b.sub(one(b, g), b.mul(getResult(), getResult())));
}

Value ErfOp::pullBack(Builder &b, unsigned, Value g) {
  Value bell = b.unary<ExpOp>(b.neg(b.mul(getX(), getX())));
  return b.mul(g, b.scale(bell, 2 * std::numbers::inv_sqrtpi));
}

Value SigmoidOp::pullBack(Builder &b, unsigned, Value g) {
  return b.mul(g, b.mul(getResult(), b.sub(one(b, g), getResult())));
}

Value AddOp::pullBack(Builder &, unsigned, Value g) { return g; }

Value SubOp::pullBack(Builder &b, unsigned operand, Value g) {
  return operand == 0 ? g : b.neg(g);
}

Value MulOp::pullBack(Builder &b, unsigned operand, Value g) {
  return b.mul(g, getOperand(1 - operand));
}

Value DivOp::pullBack(Builder &b, unsigned operand, Value g) {
  Value quotient = b.div(g, getRhs());
  return operand == 0 ? quotient : b.neg(b.mul(quotient, getResult()));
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

Value MaximumOp::pullBack(Builder &b, unsigned operand, Value g) {
  return gate(b, b.compare(Predicate::Gt, getLhs(), getRhs()), operand == 0, g);
}

Value MinimumOp::pullBack(Builder &b, unsigned operand, Value g) {
  return gate(b, b.compare(Predicate::Lt, getLhs(), getRhs()), operand == 0, g);
}

Value SelectOp::pullBack(Builder &b, unsigned operand, Value g) {
  return gate(b, getCondition(), operand == 1, g);
}

Value CastOp::pullBack(Builder &b, unsigned, Value g) {
  return b.cast(g, getX().getType().getElementType());
}

Value BroadcastOp::pullBack(Builder &, unsigned, Value g) { return g; }

Value SumOp::pullBack(Builder &, unsigned, Value g) { return g; }

Value MaxOp::pullBack(Builder &b, unsigned, Value g) {
  // Ties share the gradient equally.
  Value isMax = b.compare(Predicate::Eq, getX(), getResult());
  Value ties =
      b.sum(b.cast(isMax, getType().getElementType()), reducedAxes(*this));
  return gate(b, isMax, true, b.div(g, ties));
}

Value DotOp::pullBack(Builder &b, unsigned operand, Value g) {
  return DotOp::create(b, getOperand(operand).getType(), g,
                       getOperand(1 - operand));
}

Value ReshapeOp::pullBack(Builder &b, unsigned, Value g) {
  return b.reshape(g, axesOf(getX()));
}

Value SliceOp::pullBack(Builder &b, unsigned, Value g) {
  return PadOp::create(b, getX().getType(), g, getAxis(), getStart());
}

Value PadOp::pullBack(Builder &b, unsigned, Value g) {
  return SliceOp::create(b, getX().getType(), g, getAxis(), getStart());
}

Value FlipOp::pullBack(Builder &b, unsigned, Value g) {
  return b.flip(g, getAxis());
}

Value TakeOp::pullBack(Builder &b, unsigned, Value g) {
  return b.scatterAdd(b.zeros(getX().getType()), g, getIndices(), getAxis());
}

Value ScatterAddOp::pullBack(Builder &b, unsigned operand, Value g) {
  return operand == 0 ? g : b.take(g, getIndices(), getAxis());
}

Value AttentionOp::pullBack(Builder &b, unsigned operand, Value g) {
  // Each operand builds the same op, and CSE leaves one.
  auto gradients = AttentionGradOp::create(
      b, getQuery().getType(), getKey().getType(), getValue().getType(),
      getQuery(), getKey(), getValue(), getPositions(), getOutput(),
      getLogSum(), g, getSeeds(), getPlaces(), getScaleAttr(), getWindowAttr(),
      getDropoutAttr());
  return gradients->getResult(operand);
}

} // namespace ftc::model
