//===- FuseSwiGlu.cpp - One kernel for the backward pass of SwiGLU --------===//
//
// The backward pass of down(silu(gate) * up) reads `gate` and `up` twice:
//
//   hidden = silu(gate) * up      a kernel, for the gradient of down's weight
//   incoming = dot(g, down)       a product, which no kernel crosses
//   incoming * silu(gate), ...    a kernel, for the gradients of gate and up
//
// The product needs nothing from the first kernel. Moved above it, it leaves
// the two side by side, and ftc makes them one.
//
//===----------------------------------------------------------------------===//

#include "ftc/Plugin.h"

using namespace mlir;
using namespace ftc::model;

/// The sigmoid of `value`, if it is silu(x) = x * sigmoid(x).
static SigmoidOp matchSilu(Value value) {
  auto product = value.getDefiningOp<MulOp>();
  auto sigmoid =
      product ? product.getRhs().getDefiningOp<SigmoidOp>() : nullptr;
  return sigmoid && sigmoid.getX() == product.getLhs() ? sigmoid : nullptr;
}

/// Moves `op` above `limit`, if its operands exist there.
static void moveAbove(Operation *op, Operation *limit) {
  auto exists = [&](Value operand) {
    Operation *source = operand.getDefiningOp();
    return !source || source->isBeforeInBlock(limit);
  };
  if (limit->isBeforeInBlock(op) && llvm::all_of(op->getOperands(), exists))
    op->moveBefore(limit);
}

namespace {
struct FuseSwiGlu : PassWrapper<FuseSwiGlu, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FuseSwiGlu)

  StringRef getArgument() const override { return "fuse-swiglu"; }

  void runOnOperation() override {
    for (MulOp product : getOperation().getOps<MulOp>()) {
      Value incoming = product.getLhs();
      SigmoidOp sigmoid = matchSilu(product.getRhs());
      if (auto dot = incoming.getDefiningOp<DotOp>(); dot && sigmoid)
        moveAbove(dot, sigmoid);
    }
  }
};
} // namespace

FTC_PLUGIN(registry) { registry.addPass<FuseSwiGlu>("before-fuse"); }
