//===- Decompose.cpp - Composites, written out in primitives --------------===//
//
// This is the plain mathematics, with no thought for memory. It makes -O0 the
// reference that the tiled kernels and hand-derived gradients are held to.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

#include <cmath>

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELDECOMPOSEPASS
#include "passes/Passes.h.inc"

/// Whether each query may see each key.
static Value buildVisibility(model::Builder &b, AttentionOp op,
                             const Axis &queries, const Axis &keys) {
  Value reach = op.getPositions();
  if (op.getWindow())
    reach = b.binary<MinimumOp>(reach,
                                b.constant(double(op.getWindow() - 1), reach));
  Value own = op.getPlaces() ? op.getPlaces() : b.iota(queries);
  Value distance = b.sub(own, b.iota(keys));
  return b.binary<AndOp>(
      b.compare(Predicate::Ge, distance, b.constant(0, distance)),
      b.compare(Predicate::Le, distance, reach));
}

static Value dropWeights(model::Builder &b, AttentionOp op, Value weights,
                         Value head, const Axis &keys) {
  double rate = op.getDropout().convertToDouble();
  Value bits =
      b.hash(b.hash(op.getSeeds(), head), b.reshape(op.getPositions(), keys));
  Value chance = b.uniform(bits, typeOf(weights).getElementType());
  return b.select(b.compare(Predicate::Lt, chance, b.constant(rate, chance)),
                  b.constant(0, weights), b.scale(weights, 1 / (1 - rate)));
}

static Value decomposeAttention(model::Builder &b, AttentionOp op) {
  ArrayRef<Axis> queryAxes = axesOf(op.getQuery());
  Axis queries = queryAxes[0];
  Axis keys = axesOf(op.getKey())[0].renamed("keys");
  Axis head = queryAxes[2].renamed("head");
  Axis shared = axesOf(op.getKey())[1].renamed("kv_heads");
  Axis group =
      Axis::fixed(b.getContext(), "group", queryAxes[1].size / shared.size);

  Value query = b.reshape(op.getQuery(), {queries, shared, group, head});
  Value key = b.reshape(op.getKey(), {keys, shared, head});
  Value value = b.reshape(op.getValue(), {keys, shared, head});

  Value scores = DotOp::create(
      b, typeOf(query).with({queries, shared, group, keys}), query, key);
  scores = b.scale(scores, op.getScale().convertToDouble());
  scores = b.select(buildVisibility(b, op, queries, keys), scores,
                    b.constant(-INFINITY, scores));
  Value weights = b.unary<ExpOp>(
      b.sub(scores, b.unary<StopGradientOp>(b.max(scores, keys))));
  weights = b.div(weights, b.sum(weights, keys));
  if (op.getSeeds())
    weights = dropWeights(
        b, op, weights, b.reshape(b.iota(queryAxes[1]), {shared, group}), keys);
  return b.reshape(DotOp::create(b, query.getType(), weights, value),
                   queryAxes);
}

namespace {
struct ModelDecomposePass : impl::ModelDecomposePassBase<ModelDecomposePass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      model::Builder b(op);
      if (auto attention = dyn_cast<AttentionOp>(op))
        attention.getOutput().replaceAllUsesWith(
            decomposeAttention(b, attention));
      else if (auto logProb = dyn_cast<loss::LogProbOp>(op))
        logProb.replaceAllUsesWith(logProb.decompose(b));
      else
        return;
      if (op->use_empty())
        op->erase();
    });
  }
};
} // namespace
} // namespace ftc
