//===- Recompute.cpp - What is saved, and what is recomputed --------------===//
//
// A backward function arrives recomputing everything from the forward
// arguments. Saving a value moves its computation to a copy of the forward
// function, which returns it.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"
#include "passes/autodiff/Tape.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELRECOMPUTEPASS
#include "passes/Passes.h.inc"

/// The ops of a backward function that need only the forward arguments.
static SetVector<Operation *> findForwardOps(func::FuncOp backward,
                                             unsigned numForwardArguments) {
  SetVector<Operation *> ops;
  auto isForward = [&](Value value) {
    auto argument = dyn_cast<BlockArgument>(value);
    return argument ? argument.getArgNumber() < numForwardArguments
                    : ops.contains(value.getDefiningOp());
  };
  for (Operation &op : backward.front().without_terminator())
    if (llvm::all_of(op.getOperands(), isForward))
      ops.insert(&op);
  return ops;
}

static bool isWorthSaving(Operation *op) {
  return isa<DotOp, ConvolutionOp, AttentionOp, SumOp, MaxOp, ScatterAddOp>(op);
}

/// The costly values that the gradients use, directly or through cheap ops.
static SmallVector<Value>
chooseSaved(const SetVector<Operation *> &forwardOps) {
  DenseSet<Operation *> recomputed;
  SmallVector<Value> saved;
  for (Operation *op : llvm::reverse(forwardOps))
    for (Value result : op->getResults()) {
      if (llvm::none_of(result.getUsers(), [&](Operation *user) {
            return !forwardOps.contains(user) || recomputed.contains(user);
          }))
        continue;
      if (isWorthSaving(op))
        saved.push_back(result);
      else
        recomputed.insert(op);
    }
  return saved;
}

/// A function that returns the results of `forward`, and then `saved`.
static func::FuncOp buildSavingForward(SymbolTable &symbols,
                                       func::FuncOp forward,
                                       func::FuncOp backward,
                                       ArrayRef<Operation *> forwardOps,
                                       ArrayRef<Value> saved) {
  func::FuncOp saving =
      addFunction(symbols, backward, forward.getName() + ".forward",
                  forward.getArgumentTypes());
  auto builder = OpBuilder::atBlockEnd(&saving.front());
  SmallVector<Value> results =
      inlineBody(builder, forward, saving.getArguments());
  // These repeat the ops above, and CSE merges the two.
  IRMapping mapping;
  mapping.map(backward.getArguments(), saving.getArguments());
  for (Operation *op : forwardOps)
    builder.clone(*op, mapping);
  for (Value value : saved)
    results.push_back(mapping.lookup(value));
  finishFunction(saving, results);
  return saving;
}

/// Makes the matching forward call a call of `saving`, and passes on what it
/// saves.
static void passSaved(func::CallOp backwardCall, func::FuncOp forward,
                      func::FuncOp saving) {
  auto arguments =
      backwardCall.getOperands().take_front(forward.getNumArguments());
  auto calls = backwardCall->getBlock()->getOps<func::CallOp>();
  func::CallOp call = *llvm::find_if(calls, [&](func::CallOp other) {
    return other.getCallee() == forward.getName() &&
           llvm::equal(other.getOperands(), arguments);
  });
  model::Builder b(call);
  auto results = func::CallOp::create(b, saving, arguments).getResults();
  backwardCall.getOperandsMutable().append(
      results.drop_front(call.getNumResults()));
  call.replaceAllUsesWith(results.take_front(call.getNumResults()));
  call.erase();
}

static void saveCostlyValues(SymbolTable &symbols, func::FuncOp forward,
                             func::FuncOp backward) {
  SetVector<Operation *> forwardOps =
      findForwardOps(backward, forward.getNumArguments());
  SmallVector<Value> saved = chooseSaved(forwardOps);
  func::FuncOp saving = buildSavingForward(symbols, forward, backward,
                                           forwardOps.getArrayRef(), saved);
  Block &body = backward.front();
  for (Value value : saved)
    value.replaceAllUsesWith(body.addArgument(value.getType(), value.getLoc()));
  backward.setType(FunctionType::get(backward.getContext(),
                                     body.getArgumentTypes(),
                                     backward.getResultTypes()));
  eraseDeadOps(body);

  SmallVector<func::CallOp> calls;
  symbols.getOp()->walk([&](func::CallOp call) {
    if (call.getCallee() == backward.getName())
      calls.push_back(call);
  });
  for (func::CallOp call : calls)
    passSaved(call, forward, saving);
}

/// Recomputes each value just before its first use, where it can fuse with the
/// gradient's own ops and is still in cache.
static void sinkToFirstUse(ArrayRef<Operation *> ops) {
  for (Operation *op : llvm::reverse(ops))
    if (!op->use_empty())
      op->moveBefore(
          *llvm::min_element(op->getUsers(), [](Operation *a, Operation *b) {
            return a->isBeforeInBlock(b);
          }));
}

namespace {
struct ModelRecomputePass : impl::ModelRecomputePassBase<ModelRecomputePass> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto backward : getOperation().getOps<func::FuncOp>()) {
      auto name = cast_or_null<FlatSymbolRefAttr>(
          backward->removeAttr(forwardAttrName));
      if (!name)
        continue;
      auto forward = symbols.lookup<func::FuncOp>(name.getAttr());
      if (!all)
        saveCostlyValues(symbols, forward, backward);
      sinkToFirstUse(
          findForwardOps(backward, forward.getNumArguments()).getArrayRef());
    }
  }
};
} // namespace
} // namespace ftc
