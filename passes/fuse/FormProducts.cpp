//===- FormProducts.cpp - Matrix products for the library -----------------===//

#include "dialects/sharding/ShardingOps.h"
#include "passes/Passes.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_EXECFORMPRODUCTSPASS
#include "passes/Passes.h.inc"

/// dot(a, b) -> product(a, b)
static LogicalResult formProduct(DotOp op, PatternRewriter &rewriter) {
  if (!exec::MatrixProduct::match(op.getLhs().getType(), op.getRhs().getType(),
                                  op.getType()))
    return rewriter.notifyMatchFailure(op, "it is no product of matrices");
  rewriter.replaceOpWithNewOp<exec::ProductOp>(op, op.getType(), op.getLhs(),
                                               op.getRhs(), Value());
  return success();
}

/// Whether the left side is a running total. Anything else would be copied
/// first, and the addition fuses for less.
static bool canTakeSum(AddOp op) {
  Value base = op.getLhs();
  return base.hasOneUse() && base.getType() == op.getType() &&
         (isa<BlockArgument>(base) ||
          isa<ReadOp, sharding::UnreduceOp, ScatterAddOp, ConvolutionOp,
              exec::ProductOp, func::CallOp>(base.getDefiningOp()));
}

/// c + product(a, b) -> product(a, b, c)
static LogicalResult accumulateInProduct(AddOp op, PatternRewriter &rewriter) {
  auto product = op.getRhs().getDefiningOp<exec::ProductOp>();
  if (!product || product.getBase() || !product->hasOneUse() ||
      product.getType() != op.getType())
    return rewriter.notifyMatchFailure(op, "it adds no unshared product");
  if (!canTakeSum(op))
    return rewriter.notifyMatchFailure(op, "the addend can't be overwritten");
  rewriter.replaceOp(op, exec::ProductOp::create(
                             rewriter, product.getLoc(), op.getType(),
                             product.getLhs(), product.getRhs(), op.getLhs()));
  rewriter.eraseOp(product);
  return success();
}

/// gradient + convolution(x, g) -> convolution(x, g, gradient)
static LogicalResult accumulateInConvolution(AddOp op,
                                             PatternRewriter &rewriter) {
  auto term = op.getRhs().getDefiningOp<ConvolutionOp>();
  if (!term || term.getComputes() != Part::Filter || term.getBase() ||
      !term->hasOneUse() || term.getType() != op.getType())
    return rewriter.notifyMatchFailure(op, "it adds no filter's gradient");
  if (!canTakeSum(op))
    return rewriter.notifyMatchFailure(op, "the addend can't be overwritten");
  rewriter.modifyOpInPlace(term,
                           [&] { term.getBaseMutable().assign(op.getLhs()); });
  rewriter.moveOpBefore(term, op);
  rewriter.replaceOp(op, term);
  return success();
}

namespace {
struct ExecFormProductsPass
    : impl::ExecFormProductsPassBase<ExecFormProductsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(formProduct);
    patterns.add(accumulateInProduct);
    patterns.add(accumulateInConvolution);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
} // namespace ftc
