//===- CheckLegality.cpp - Stops a phase that left work undone ------------===//

#include "passes/Passes.h"

using namespace mlir;

namespace ftc {
#define GEN_PASS_DEF_CHECKLEGALITYPASS
#include "passes/Passes.h.inc"

namespace {
struct CheckLegalityPass : impl::CheckLegalityPassBase<CheckLegalityPass> {
  using Base::Base;

  void runOnOperation() override {
    markAllAnalysesPreserved();
    getOperation().walk([&](Operation *op) {
      OperationName name = op->getName();
      if (!llvm::is_contained(illegal, name.getStringRef()) &&
          !llvm::is_contained(illegal, name.getDialectNamespace()))
        return WalkResult::advance();
      op->emitOpError("may not be left after the phase ") << phase;
      signalPassFailure();
      return WalkResult::interrupt();
    });
  }
};
} // namespace
} // namespace ftc
