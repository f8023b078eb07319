//===- LowerLoss.cpp - Leaves no op of the loss dialect -------------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_LOSSLOWERPASS
#include "passes/Passes.h.inc"

static void lowerLossOp(Operation *op, SymbolTable &symbols) {
  model::Builder b(op);
  auto wide = NamedTensorType::get({}, b.getF64Type());
  if (auto total = dyn_cast<loss::TotalOp>(op)) {
    total.replaceAllUsesWith(b.read(declareVariable(
        symbols, Role::Input, "total/" + total.getCount(), total.getType())));
  } else if (auto report = dyn_cast<loss::ReportOp>(op)) {
    VariableOp metric = declareVariable(symbols, Role::Metric,
                                        "metric/" + report.getName(), wide);
    b.write(metric, b.add(b.read(metric), report.getValue()));
  } else if (auto logProb = dyn_cast<loss::LogProbOp>(op)) {
    logProb.replaceAllUsesWith(logProb.decompose(b));
  } else {
    return;
  }
  op->erase();
}

namespace {
struct LossLowerPass : impl::LossLowerPassBase<LossLowerPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    getOperation().walk([&](Operation *op) { lowerLossOp(op, symbols); });
    // Nothing is differentiated from here on.
    getOperation().walk([](StopGradientOp op) {
      op.replaceAllUsesWith(op.getOperand());
      op.erase();
    });
  }
};
} // namespace
} // namespace ftc
