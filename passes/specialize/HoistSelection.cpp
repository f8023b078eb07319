//===- HoistSelection.cpp - Selects trained rows early --------------------===//

#include "dialects/model/Declarations.h"
#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELHOISTSELECTIONPASS
#include "passes/Passes.h.inc"

/// The first of the op's users, if all of them take the same rows from it.
static TakeOp findSelection(Operation *op) {
  if (op->getNumResults() != 1 || op->use_empty())
    return {};
  TakeOp first;
  for (OpOperand &use : op->getUses()) {
    auto take = dyn_cast<TakeOp>(use.getOwner());
    if (!take || use.getOperandNumber() != 0 ||
        (first && (take.getIndices() != first.getIndices() ||
                   take.getAxis() != first.getAxis())))
      return {};
    if (!first || take->isBeforeInBlock(first))
      first = take;
  }
  return first;
}

/// take(f(x, w), rows) -> f(take(x, rows), w)
static void hoistSelection(Operation *op) {
  TakeOp take = findSelection(op);
  if (!take)
    return;
  Axis axis = typeOf(take.getX()).getAxis(take.getAxis());
  Axis selected = axesOf(take.getIndices()).front();
  // Keys repeat tokens, so taking them early would add work.
  if (selected.isDynamic() &&
      findCountKind(op->getParentOfType<ModuleOp>(), selected.count) ==
          CountKind::Repetition)
    return;
  if (!axis.isDynamic() || !isRowWise(op, axis) ||
      llvm::any_of(op->getOperands(),
                   [&](Value x) { return typeOf(x).has(selected.name); }))
    return;

  model::Builder b(take);
  IRMapping mapping;
  for (Value operand : op->getOperands())
    if (typeOf(operand).isLedBy(axis) && !mapping.contains(operand))
      mapping.map(operand, b.take(operand, take.getIndices(), axis.name));
  Operation *copy = b.clone(*op, mapping);
  copy->getResult(0).setType(take.getType());
  for (Operation *user : llvm::make_early_inc_range(op->getUsers())) {
    user->replaceAllUsesWith(copy);
    user->erase();
  }
  op->erase();
}

namespace {
struct ModelHoistSelectionPass
    : impl::ModelHoistSelectionPassBase<ModelHoistSelectionPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      // Users come first, so a selection climbs as far as it can in one sweep.
      SmallVector<Operation *> ops(llvm::make_pointer_range(function.front()));
      for (Operation *op : llvm::reverse(ops))
        hoistSelection(op);
    }
  }
};
} // namespace
} // namespace ftc
