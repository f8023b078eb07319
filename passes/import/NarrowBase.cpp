//===- NarrowBase.cpp - Frozen matrices in 16 bits ------------------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELNARROWBASEPASS
#include "passes/Passes.h.inc"

static bool isBaseMatrix(VariableOp variable) {
  return variable.getRole() == Role::Base && variable.getType().getRank() > 1;
}

/// Widens at each use, so that no wide copy lives longer than it must.
static void widenAtUses(ReadOp read, Type half) {
  NamedTensorType wide = read.getType();
  read.getResult().setType(wide.with(half));
  for (OpOperand &use : llvm::make_early_inc_range(read->getUses())) {
    model::Builder b(use.getOwner());
    auto take = dyn_cast<TakeOp>(use.getOwner());
    if (!take) {
      use.set(CastOp::create(b, wide, read));
      continue;
    }
    Value found = b.take(read, take.getIndices(), take.getAxis());
    take.replaceAllUsesWith(b.cast(found, wide.getElementType()));
    take.erase();
  }
}

namespace {
struct ModelNarrowBasePass
    : impl::ModelNarrowBasePassBase<ModelNarrowBasePass> {
  using Base::Base;

  void runOnOperation() override {
    Type half = getHalfType(&getContext(), type);
    SymbolTable symbols(getOperation());
    SmallVector<ReadOp> reads;
    getOperation().walk([&](Operation *op) {
      if (auto variable = dyn_cast<VariableOp>(op);
          variable && isBaseMatrix(variable))
        variable.setType(variable.getType().with(half));
      else if (auto read = dyn_cast<ReadOp>(op);
               read &&
               isBaseMatrix(symbols.lookup<VariableOp>(read.getVariable())))
        reads.push_back(read);
    });
    for (ReadOp read : reads)
      widenAtUses(read, half);
  }
};
} // namespace
} // namespace ftc
