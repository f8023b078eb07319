//===- SplitTerms.cpp - Makes a loss add up over a step's micro-batches ---===//

#include "dialects/model/Declarations.h"
#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_LOSSSPLITTERMSPASS
#include "passes/Passes.h.inc"

namespace {
class TermSplitter {
public:
  LogicalResult visit(Operation *op);

private:
  bool isPartial(Value value) const { return partial.contains(value); }
  bool keepsSumsAdditive(Operation *op) const;
  void scaleToShare(OpOperand &operand);

  /// Sums over this micro-batch's examples, which the other micro-batches will
  /// add to.
  DenseSet<Value> partial;
};
} // namespace

static bool hasDynamicAxis(Value value) { return typeOf(value).isDynamic(); }

/// Whether op(a + b) is op(a) + op(b) in the partial sums that it takes.
bool TermSplitter::keepsSumsAdditive(Operation *op) const {
  if (llvm::any_of(op->getResults(), hasDynamicAxis) ||
      llvm::any_of(op->getOperands(), hasDynamicAxis))
    return false;
  if (isa<AddOp, SubOp>(op))
    return true;
  auto partials = llvm::make_filter_range(
      op->getOpOperands(), [&](OpOperand &x) { return isPartial(x.get()); });
  auto linear = dyn_cast<Linearity>(op);
  return linear && llvm::hasSingleElement(partials) &&
         linear.isLinearIn(partials.begin()->getOperandNumber());
}

static bool followsTotal(Value x, StringAttr count) {
  if (auto total = x.getDefiningOp<loss::TotalOp>())
    return total.getCountAttr() == count;
  auto op = x.getDefiningOp<Arithmetic>();
  return op && axesOf(x).empty() &&
         llvm::any_of(op->getOperands(),
                      [&](Value y) { return followsTotal(y, count); });
}

/// Such as `mean(x, over tokens')` for each token, which divides the sum of one
/// micro-batch by the size of the step.
static bool isMeanAcrossBatch(Operation *op) {
  auto sum =
      isa<DivOp>(op) ? op->getOperand(0).getDefiningOp<SumOp>() : SumOp();
  return sum && hasDynamicAxis(sum) &&
         llvm::any_of(reducedAxes(sum), [&](const Axis &axis) {
           return followsTotal(op->getOperand(1), axis.count);
         });
}

/// x -> x * (this micro-batch's examples / the step's examples)
void TermSplitter::scaleToShare(OpOperand &operand) {
  if (isPartial(operand.get()) || constantValue(operand.get()) == 0.0)
    return;
  model::Builder b(operand.getOwner());
  Axis examples = Axis::dynamic(b.getContext(), exampleCount);
  Value here =
      b.sum(b.broadcast(b.constant(1, b.getF64Type()), examples), examples);
  Value share = b.div(here, loss::TotalOp::create(b, exampleCount));
  operand.set(b.mul(operand.get(),
                    b.cast(share, typeOf(operand.get()).getElementType())));
}

LogicalResult TermSplitter::visit(Operation *op) {
  if (isa<loss::ReportOp, loss::MinimizeOp>(op)) {
    scaleToShare(op->getOpOperand(0));
    return success();
  }
  if (auto sum = dyn_cast<loss::PassSumOp>(op); sum && !isPartial(sum.getX())) {
    model::Builder b(op);
    sum.replaceAllUsesWith(
        SumOp::create(b, sum.getType(), sum.getX()).getResult());
    sum.erase();
    return success();
  }
  if (isa<YieldOp>(op)) {
    for (auto [value, result] :
         llvm::zip(op->getOperands(), op->getParentOp()->getResults()))
      if (isPartial(value))
        partial.insert(result);
    return success();
  }

  bool takesPartial = llvm::any_of(
      op->getOperands(), [&](Value value) { return isPartial(value); });
  bool reducesBatch = (llvm::any_of(op->getOperands(), hasDynamicAxis) &&
                       !llvm::all_of(op->getResults(), hasDynamicAxis)) ||
                      isMeanAcrossBatch(op);
  if (!takesPartial && !reducesBatch)
    return success();
  if (takesPartial ? !keepsSumsAdditive(op)
                   : !isSummation(op) && !isa<ScatterAddOp>(op))
    return emitRecipeError(op->getLoc())
           << "this '" << op->getName().stripDialect()
           << "' needs the whole batch at once, but a step may run in several "
              "micro-batches. A sum or mean over the batch can only be added "
              "to, or multiplied by what doesn't depend on the batch. Do this "
              "for each token or example first, and sum afterwards";
  if (isa<AddOp, SubOp>(op))
    for (OpOperand &operand : op->getOpOperands())
      scaleToShare(operand);
  partial.insert(op->getResult(0));
  return success();
}

namespace {
struct LossSplitTermsPass : impl::LossSplitTermsPassBase<LossSplitTermsPass> {
  void runOnOperation() override {
    TermSplitter splitter;
    WalkResult result = getOperation().walk(
        [&](Operation *op) { return WalkResult(splitter.visit(op)); });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
} // namespace ftc
