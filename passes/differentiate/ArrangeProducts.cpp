//===- ArrangeProducts.cpp - Batched products as stacks of matrices -------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELARRANGEPRODUCTSPASS
#include "passes/Passes.h.inc"

/// The axes of `x` in an order that a library takes, which may be their own.
static Axes arrangeAxes(const exec::MatrixProduct &product, Value x,
                        ArrayRef<Axis> rows, ArrayRef<Axis> columns) {
  if (product.findLayout(typeOf(x), rows, columns))
    return Axes(axesOf(x));
  // A dynamic axis has to stay first.
  if (columns.front().isDynamic())
    std::swap(rows, columns);
  ArrayRef<Axis> batch = product.batch;
  if (rows.front().isDynamic())
    std::swap(batch, rows);
  return llvm::to_vector_of<Axis, 4>(
      llvm::concat<const Axis>(batch, rows, columns));
}

/// dot(a, b) -> transpose(dot(transpose(a), transpose(b)))
static void arrangeProduct(DotOp op) {
  std::optional<exec::MatrixProduct> p = exec::MatrixProduct::classify(
      op.getLhs().getType(), op.getRhs().getType(), op.getType());
  if (!p || p->batch.empty())
    return;
  model::Builder b(op);
  Value left = op.getOperand(p->swapped), right = op.getOperand(!p->swapped);
  op.setOperand(p->swapped,
                b.broadcast(left, arrangeAxes(*p, left, p->m, p->k)));
  op.setOperand(!p->swapped,
                b.broadcast(right, arrangeAxes(*p, right, p->k, p->n)));
  Value arranged =
      DotOp::create(b, op.getType().with(arrangeAxes(*p, op, p->m, p->n)),
                    op.getLhs(), op.getRhs());
  op.replaceAllUsesWith(b.broadcast(arranged, axesOf(op)));
  op.erase();
}

namespace {
struct ModelArrangeProductsPass
    : impl::ModelArrangeProductsPassBase<ModelArrangeProductsPass> {
  void runOnOperation() override { getOperation().walk(arrangeProduct); }
};
} // namespace
} // namespace ftc
