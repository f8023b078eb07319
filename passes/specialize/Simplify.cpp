//===- Simplify.cpp - Identities that don't change rounding ---------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELSIMPLIFYPASS
#include "passes/Passes.h.inc"

static model::Builder builderFor(Operation *op, PatternRewriter &rewriter) {
  model::Builder b(op);
  b.setListener(rewriter.getListener());
  return b;
}

static Value beforeBroadcast(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  return broadcast ? broadcast.getX() : value;
}

/// reshape(reshape(x)) -> reshape(x)
static LogicalResult mergeReshapes(ReshapeOp op, PatternRewriter &rewriter) {
  auto inner = op.getX().getDefiningOp<ReshapeOp>();
  if (!inner)
    return rewriter.notifyMatchFailure(op, "its operand is no reshape");
  // One reshape can't change axes on both sides of a dynamic one.
  if (op.getType().with(axesOf(op).drop_front(!axesOf(op).empty())).isDynamic())
    return rewriter.notifyMatchFailure(op, "a dynamic axis is not leading");
  rewriter.replaceOp(
      op, builderFor(op, rewriter).reshape(inner.getX(), axesOf(op)));
  return success();
}

/// x * 1 -> x, and x + 0 -> x
template <typename OpT, int Identity>
static LogicalResult dropIdentity(OpT op, PatternRewriter &rewriter) {
  for (unsigned side : {0, 1})
    if (constantValue(op->getOperand(side)) == double(Identity)) {
      rewriter.replaceOp(
          op, builderFor(op, rewriter)
                  .broadcast(op->getOperand(1 - side), op.getType().getAxes()));
      return success();
    }
  return rewriter.notifyMatchFailure(op, "neither operand is the identity");
}

/// y + scatter_add(0, updates) -> scatter_add(y, updates)
static LogicalResult scatterIntoAddend(AddOp op, PatternRewriter &rewriter) {
  auto scatter = op.getRhs().getDefiningOp<ScatterAddOp>();
  if (!scatter || !scatter->hasOneUse() ||
      constantValue(beforeBroadcast(scatter.getBase())) != 0.0 ||
      op.getLhs().getType() != op.getType() ||
      scatter.getType() != op.getType())
    return rewriter.notifyMatchFailure(op, "it adds no scatter into zeros");
  rewriter.replaceOpWithNewOp<ScatterAddOp>(
      op, op.getType(), op.getLhs(), scatter.getUpdates(), scatter.getIndices(),
      scatter.getAxis());
  return success();
}

/// narrow(widen(x)) -> x, and narrow(reshape(x)) -> reshape(narrow(x))
static LogicalResult narrowEarly(CastOp op, PatternRewriter &rewriter) {
  if (!op.getType().isHalf())
    return rewriter.notifyMatchFailure(op, "it doesn't narrow to 16 bits");
  if (auto widen = op.getX().getDefiningOp<CastOp>();
      widen && widen.getX().getType() == op.getType() &&
      widen.getType().isFloat()) {
    rewriter.replaceOp(op, widen.getX());
    return success();
  }
  auto reshape = op.getX().getDefiningOp<ReshapeOp>();
  if (!reshape)
    return rewriter.notifyMatchFailure(op, "it follows no cast or reshape");
  model::Builder b = builderFor(op, rewriter);
  rewriter.replaceOp(
      op, b.reshape(b.cast(reshape.getX(), op.getType().getElementType()),
                    axesOf(op)));
  return success();
}

namespace {
/// f(broadcast(x), y) -> broadcast(f(x, y))
struct SinkBroadcast : OpTraitRewritePattern<Pointwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto operands = llvm::map_to_vector(op->getOperands(), beforeBroadcast);
    if (llvm::equal(operands, op->getOperands()))
      return rewriter.notifyMatchFailure(op, "no operand is a broadcast");

    NamedTensorType type = typeOf(op->getResult(0));
    model::Builder b = builderFor(op, rewriter);
    Value narrow = operands.front();
    if (!isa<BroadcastOp>(op)) {
      Axes axes(operands.size() == 1 ? axesOf(narrow) : type.getAxes());
      llvm::erase_if(axes, [&](const Axis &axis) {
        return llvm::none_of(operands,
                             [&](Value x) { return typeOf(x).has(axis.name); });
      });
      Operation *copy = b.clone(*op);
      copy->setOperands(operands);
      narrow = copy->getResult(0);
      narrow.setType(type.with(axes));
    }
    rewriter.replaceOp(op, b.broadcast(narrow, type.getAxes()));
    return success();
  }
};

struct ModelSimplifyPass : impl::ModelSimplifyPassBase<ModelSimplifyPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(mergeReshapes);
    patterns.add(dropIdentity<MulOp, 1>);
    patterns.add(dropIdentity<AddOp, 0>);
    patterns.add(scatterIntoAddend);
    patterns.add(narrowEarly);
    patterns.add<SinkBroadcast>(&getContext());
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      return signalPassFailure();
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, getOperation());
  }
};
} // namespace
} // namespace ftc
