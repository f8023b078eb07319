//===- LossOps.cpp - What a step minimizes and reports --------------------===//

#include "dialects/loss/LossOps.h"

#include "dialects/model/Builder.h"

using namespace mlir;
using namespace ftc;
using namespace ftc::loss;
using namespace ftc::model;

#include "dialects/loss/LossDialect.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/loss/LossOps.cpp.inc"

void LossDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/loss/LossOps.cpp.inc"
      >();
}

void TotalOp::build(OpBuilder &builder, OperationState &state,
                    StringRef count) {
  build(builder, state, NamedTensorType::get({}, builder.getF64Type()), count);
}

LogicalResult PassSumOp::verify() {
  return verifyAxesWithin(*this, getType(), getX().getType());
}

void LogProbOp::build(OpBuilder &builder, OperationState &state, Value logits,
                      Value targets) {
  build(builder, state, typeOf(logits).with(axesOf(targets)), logits, targets);
}

LogicalResult LogProbOp::verify() {
  NamedTensorType logits = getLogits().getType();
  if (getType() != logits.with(axesOf(getTargets())))
    return emitOpError("must have the targets' axes and the logits' elements");
  Axes classes = reducedAxes(*this);
  if (classes.size() != 1 || classes.front().isDynamic())
    return emitOpError("expects logits with one more axis, a static one");
  return verifyAxesWithin(*this, getType(), logits);
}

namespace {
/// The pieces that the value and its gradient share, once CSE has run.
struct Softmax {
  Softmax(model::Builder &b, LogProbOp op) : classes(reducedAxes(op)) {
    Value logits = op.getLogits();
    largest = b.unary<StopGradientOp>(b.max(logits, classes));
    weights = b.unary<ExpOp>(b.sub(logits, largest));
    total = b.sum(weights, classes);
    isTarget =
        b.compare(Predicate::Eq, op.getTargets(), b.iota(classes.front()));
  }

  Axes classes;
  Value largest, weights, total, isTarget;
};
} // namespace

Value LogProbOp::decompose(model::Builder &b) {
  Softmax softmax(b, *this);
  Value atTarget =
      b.sum(b.select(softmax.isTarget, getLogits(), b.constant(0, getLogits())),
            softmax.classes);
  return b.sub(b.sub(atTarget, softmax.largest), b.unary<LogOp>(softmax.total));
}

Value LogProbOp::pullBack(model::Builder &b, unsigned, Value g) {
  Softmax softmax(b, *this);
  return b.sub(b.select(softmax.isTarget, g, b.constant(0, g)),
               b.mul(softmax.weights, b.div(g, softmax.total)));
}
