//===- AttentionOps.cpp - Attention and its gradient ----------------------===//

#include "dialects/model/Builder.h"

using namespace mlir;

namespace ftc::model {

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

Value AttentionOp::pullBack(Builder &b, unsigned operand, Value g) {
  // Each operand builds the same op, and CSE leaves one.
  auto gradients = AttentionGradOp::create(
      b, getQuery().getType(), getKey().getType(), getValue().getType(),
      getQuery(), getKey(), getValue(), getPositions(), getOutput(),
      getLogSum(), g, getSeeds(), getPlaces(), getScaleAttr(), getWindowAttr(),
      getDropoutAttr());
  return gradients->getResult(operand);
}

/// One product of each query with the keys that it sees.
template <typename OpT>
static double countScoreFlops(OpT op, int64_t length) {
  auto window = int64_t(op.getWindow());
  auto most = double(window > 0 ? std::min(window, length) : length);
  double meanKeys = most - most * (most - 1) / (2 * double(length));
  return 2 * double(typeOf(op.getQuery()).getNumElements()) * meanKeys;
}

double AttentionOp::countFlops(int64_t length) {
  return 2 * countScoreFlops(*this, length);
}

// The scores again, and the gradients of weights, values, keys and queries.
double AttentionGradOp::countFlops(int64_t length) {
  return 5 * countScoreFlops(*this, length);
}

} // namespace ftc::model
