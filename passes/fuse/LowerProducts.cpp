//===- LowerProducts.cpp - Decode, call the library, run a kernel ---------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;

namespace ftc {
#define GEN_PASS_DEF_EXECLOWERPRODUCTSPASS
#include "passes/Passes.h.inc"

/// What `region` makes of `arguments`. An empty one gives the first.
static Value applyRegion(OpBuilder &builder, Region &region,
                         ValueRange arguments) {
  return region.empty() ? arguments[0]
                        : inlineBody(builder, region.front(), arguments)[0];
}

/// product(a, b) {regions} -> epilogue(product(decode(a), decode(b)))
static void lowerProduct(exec::ProductOp op) {
  OpBuilder builder(op);
  Value lhs = applyRegion(builder, op.getDecodeLhs(), op.getLhs());
  Value rhs = applyRegion(builder, op.getDecodeRhs(), op.getRhs());
  OperandRange inputs = op.getEpilogueInputs();
  SmallVector<Value> arguments{
      exec::ProductOp::create(builder, op.getLoc(), op.getMatrixTypes()[2], lhs,
                              rhs, op.getOthers().drop_back(inputs.size()))};
  llvm::append_range(arguments, inputs);
  op.replaceAllUsesWith(applyRegion(builder, op.getEpilogue(), arguments));
  op.erase();
}

namespace {
struct ExecLowerProductsPass
    : impl::ExecLowerProductsPassBase<ExecLowerProductsPass> {
  void runOnOperation() override {
    getOperation().walk([](exec::ProductOp op) {
      if (!op.isPlain())
        lowerProduct(op);
    });
  }
};
} // namespace
} // namespace ftc
