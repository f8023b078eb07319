//===- ScaleLoss.cpp - Keeps small gradients within f16's range -----------===//

#include "dialects/optimizer/OptimizerOps.h"
#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_LOSSSCALEPASS
#include "passes/Passes.h.inc"

namespace {
struct LossScalePass : impl::LossScalePassBase<LossScalePass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    VariableOp scale = declareVariable(
        symbols, Role::Input, "step/loss_scale",
        NamedTensorType::get({}, Float64Type::get(&getContext())));
    getOperation().walk([&](Operation *op) {
      model::Builder b(op);
      if (auto minimize = dyn_cast<loss::MinimizeOp>(op)) {
        minimize.getValueMutable().set(
            b.mul(minimize.getValue(), b.read(scale)));
      } else if (auto apply = dyn_cast<optimizer::ApplyOp>(op)) {
        apply.getScaleMutable().set(b.div(apply.getScale(), b.read(scale)));
      } else if (auto norm = dyn_cast<optimizer::GradientNormOp>(op)) {
        Value scaled = b.clone(*norm)->getResult(0);
        norm.replaceAllUsesWith(b.div(scaled, b.read(scale)));
        norm.erase();
      }
    });
  }
};
} // namespace
} // namespace ftc
