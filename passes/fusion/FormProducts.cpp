//===- FormProducts.cpp - Matrix products for the library -----------------===//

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

/// c + product(a, b) -> product(a, b, c)
static LogicalResult accumulateInProduct(AddOp op, PatternRewriter &rewriter) {
  auto product = op.getRhs().getDefiningOp<exec::ProductOp>();
  if (!product || product.getBase() || !product->hasOneUse() ||
      product.getType() != op.getType())
    return rewriter.notifyMatchFailure(op, "it adds no unshared product");
  Value base = op.getLhs();
  // Otherwise the base would be copied, and the addition fuses for less.
  bool isRunningTotal =
      isa<BlockArgument>(base) ||
      isa<ReadOp, ScatterAddOp, exec::ProductOp, func::CallOp>(
          base.getDefiningOp());
  if (!isRunningTotal || !base.hasOneUse() || base.getType() != op.getType())
    return rewriter.notifyMatchFailure(op, "the addend can't be overwritten");
  rewriter.replaceOp(op, exec::ProductOp::create(rewriter, product.getLoc(),
                                                 op.getType(), product.getLhs(),
                                                 product.getRhs(), base));
  rewriter.eraseOp(product);
  return success();
}

namespace {
struct ExecFormProductsPass
    : impl::ExecFormProductsPassBase<ExecFormProductsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(formProduct);
    patterns.add(accumulateInProduct);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
} // namespace ftc
