//===- Legality.cpp - What each phase may leave behind --------------------===//

#include "passes/Legality.h"

#include "dialects/exec/KernelSchedule.h"
#include "dialects/optimizer/OptimizerOps.h"
#include "passes/Passes.h"
#include "passes/Pipeline.h"
#include "passes/differentiate/Tape.h"
#include "passes/emit/cpu/Object.h"
#include "passes/emit/cuda/Printer.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_CHECKLEGALITYPASS
#include "passes/Passes.h.inc"

bool isImported(Operation *op) { return !isa<BlockOp, loss::PassSumOp>(op); }

static bool hasBounds(Type type) {
  auto tensor = dyn_cast<NamedTensorType>(type);
  return !tensor || tensor.getNumElements() > 0;
}

bool isSpecialized(Operation *op) {
  if (auto variable = dyn_cast<VariableOp>(op))
    return hasBounds(variable.getType());
  if (auto function = dyn_cast<func::FuncOp>(op))
    return llvm::all_of(function.getArgumentTypes(), hasBounds);
  return llvm::all_of(op->getResultTypes(), hasBounds);
}

bool isDifferentiated(Operation *op) {
  return !isa<loss::LossDialect>(op->getDialect()) && !isa<StopGradientOp>(op);
}

bool isPartitioned(Operation *op) {
  return !isa<optimizer::OptimizerDialect>(op->getDialect());
}

bool isRecomputed(Operation *op) {
  return !isa<func::FuncOp>(op) || !op->hasAttr(forwardAttrName);
}

static bool isHandwritten(Block &body) {
  return llvm::hasSingleElement(body.without_terminator()) &&
         body.front().hasTrait<Handwritten>();
}

bool isFused(Operation *op) {
  if (isa<exec::FusionOp, exec::KernelOp>(op)) {
    Block &body = op->getRegion(0).front();
    return exec::hasStages(body) || isHandwritten(body);
  }
  // Outside a kernel, a reshape is a view and a convolution is a library's.
  return !isa_and_present<func::FuncOp>(op->getParentOp()) ||
         isa<ReadOp, WriteOp, ReshapeOp, ConvolutionOp>(op) ||
         !(isa<ModelDialect>(op->getDialect()) || exec::isFusable(op));
}

bool isPlanned(Operation *op) {
  // A step of a program works on offsets, and on no tensor.
  if (isa_and_present<exec::ProgramOp>(op->getParentOp()))
    return isa<exec::ExecDialect>(op->getDialect()) && op->getNumResults() == 0;
  return !isa<func::FuncOp>(op);
}

bool isEmitted(Operation *op) {
  auto kernel = dyn_cast<exec::KernelOp>(op);
  if (!kernel || kernel->hasAttr(cpu::itemsAttrName))
    return true;
  // A GPU's handwritten kernels are in the prelude.
  auto functions =
      op->getParentOfType<ModuleOp>().lookupSymbol<ModuleOp>(cuda::moduleName);
  return functions && (isHandwritten(*kernel.getBody()) ||
                       functions.lookupSymbol(kernel.getSymNameAttr()));
}

namespace {
struct CheckLegalityPass : impl::CheckLegalityPassBase<CheckLegalityPass> {
  using Base::Base;

  void runOnOperation() override {
    markAllAnalysesPreserved();
    ModuleOp module = getOperation();
    const Phase *last = llvm::find_if(
        getPhases(), [&](const Phase &each) { return each.name == phase; });
    if (last == getPhases().end()) {
      module.emitError("there is no phase '") << phase << "'";
      return signalPassFailure();
    }
    module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      // A nested module holds a back end's code.
      if (op != module && isa<ModuleOp>(op))
        return WalkResult::skip();
      for (const Phase &done : ArrayRef(getPhases().begin(), last + 1))
        if (!done.isLegal(op)) {
          op->emitOpError("may not be left after the phase ")
              << phase << ", when " << done.promise;
          signalPassFailure();
          return WalkResult::interrupt();
        }
      return WalkResult::advance();
    });
  }
};
} // namespace
} // namespace ftc
