//===- OutlineBlocks.cpp - One function for each repeated layer -----------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELOUTLINEBLOCKSPASS
#include "passes/Passes.h.inc"

/// Puts the body of a block that lies within another in its place.
static void dissolve(BlockOp block) {
  Operation *yield = block.getBody()->getTerminator();
  block.replaceAllUsesWith(yield->getOperands());
  yield->erase();
  block->getBlock()->getOperations().splice(block->getIterator(),
                                            block.getBody()->getOperations());
  block.erase();
}

/// Makes each value that the body writes a result, and writes it afterwards.
static BlockOp hoistWrites(BlockOp block) {
  auto writes = llvm::to_vector(block.getOps<WriteOp>());
  Operation *yield = block.getBody()->getTerminator();
  for (WriteOp write : writes)
    yield->insertOperands(yield->getNumOperands(), write.getValue());
  model::Builder b(block);
  auto wider = BlockOp::create(b, yield->getOperandTypes(), block.getLayer());
  wider.getRegion().takeBody(block.getRegion());
  for (auto [write, result] :
       llvm::zip(writes, wider.getResults().take_back(writes.size()))) {
    write->moveBefore(block);
    write.getValueMutable().set(result);
  }
  block.replaceAllUsesWith(wider.getResults().drop_back(writes.size()));
  block.erase();
  return wider;
}

/// Moves the body into a new function, and gives the values that it takes.
static func::FuncOp outline(BlockOp block, const Twine &name,
                            SymbolTable &symbols, SetVector<Value> &captured) {
  // Instances differ in their parameters, so those become arguments.
  for (ReadOp read : llvm::make_early_inc_range(block.getOps<ReadOp>()))
    read->moveBefore(block);
  getUsedValuesDefinedAbove(block.getRegion(), captured);
  SmallVector<Value> constants;
  captured.remove_if([&](Value value) {
    if (constantValue(value))
      constants.push_back(value);
    return constantValue(value).has_value();
  });

  func::FuncOp function =
      addFunction(symbols, block->getParentOfType<func::FuncOp>(), name,
                  ValueRange(captured.getArrayRef()));
  function->setLoc(block.getLoc());
  auto builder = OpBuilder::atBlockEnd(&function.front());
  IRMapping mapping;
  mapping.map(captured, function.getArguments());
  for (Value constant : constants)
    builder.clone(*constant.getDefiningOp(), mapping);
  for (Operation &op : block.getBody()->without_terminator())
    builder.clone(op, mapping);
  finishFunction(
      function,
      llvm::map_to_vector(block.getBody()->getTerminator()->getOperands(),
                          [&](Value value) { return mapping.lookup(value); }));
  return function;
}

namespace {
struct ModelOutlineBlocksPass
    : impl::ModelOutlineBlocksPassBase<ModelOutlineBlocksPass> {
  void runOnOperation() override {
    SmallVector<BlockOp> blocks;
    getOperation().walk([&](BlockOp block) {
      if (block->getParentOfType<BlockOp>())
        return dissolve(block);
      blocks.push_back(block);
    });

    SymbolTable symbols(getOperation());
    SmallVector<func::FuncOp> distinct;
    llvm::StringMap<unsigned> variants;
    for (BlockOp block : blocks) {
      block = hoistWrites(block);
      SetVector<Value> captured;
      unsigned &known = variants[block.getLayer()];
      func::FuncOp function = outline(
          block,
          block.getLayer() + (known ? "_" + std::to_string(known + 1) : ""),
          symbols, captured);
      auto *same = llvm::find_if(distinct, [&](func::FuncOp other) {
        return areEquivalent(other.getBody(), function.getBody());
      });
      if (same == distinct.end()) {
        distinct.push_back(function);
        ++known;
      } else {
        symbols.erase(function);
        function = *same;
      }
      model::Builder b(block);
      block.replaceAllUsesWith(
          func::CallOp::create(b, function, captured.getArrayRef()));
      block.erase();
    }
  }
};
} // namespace
} // namespace ftc
