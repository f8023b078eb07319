//===- Offload.cpp - The optimizer's update, on the host ------------------===//
//
// The host has an arena of its own, and its functions touch nothing else. What
// both sides need exists twice, and the runtime copies it around those
// functions: gradients and scalars to the host, and weights back.
//
//===----------------------------------------------------------------------===//

#include "dialects/model/Declarations.h"
#include "dialects/sharding/ShardingOps.h"
#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_SHARDINGOFFLOADPASS
#include "passes/Passes.h.inc"

/// On the host, a GPU's trainer has neither products nor collectives.
static bool suitsHost(func::FuncOp update) {
  return llvm::none_of(update.front(), [](Operation &op) {
    return countFlops(&op, /*length=*/1) > 0 || sharding::isCollective(&op);
  });
}

namespace {
class Offloader {
public:
  explicit Offloader(ModuleOp module) : module(module), symbols(module) {}
  void run();

private:
  template <typename OpT>
  VariableOp variableOf(OpT op) const {
    return symbols.lookup<VariableOp>(op.getVariable());
  }
  func::FuncOp addHostFunction(StringRef name, EntryKind kind);
  VariableOp mirrorOnHost(VariableOp variable, StringRef direction);
  void moveToHost(func::FuncOp from, func::FuncOp to,
                  function_ref<bool(Operation *)> isMoved);
  void useHostVariables(func::FuncOp function);
  void useDeviceVariables(func::FuncOp function);

  ModuleOp module;
  SymbolTable symbols;
};
} // namespace

func::FuncOp Offloader::addHostFunction(StringRef name, EntryKind kind) {
  func::FuncOp function =
      addEntry(symbols, symbols.lookup("update"), name, kind);
  function->setAttr(sharding::hostAttrName, UnitAttr::get(module.getContext()));
  return function;
}

VariableOp Offloader::mirrorOnHost(VariableOp variable, StringRef direction) {
  if (sharding::isOnHost(variable))
    return variable;
  VariableOp mirror = declareVariable(
      symbols, Role::Copy, "host/" + variable.getSymName(), variable.getType());
  mirror->setAttr(sharding::hostAttrName, UnitAttr::get(module.getContext()));
  mirror->setAttr(direction, FlatSymbolRefAttr::get(variable));
  return mirror;
}

/// Moves the ops that `isMoved` names, and copies all that they use.
void Offloader::moveToHost(func::FuncOp from, func::FuncOp to,
                           function_ref<bool(Operation *)> isMoved) {
  OpBuilder builder(to.front().getTerminator());
  IRMapping mapping;
  SmallVector<Operation *> moved;
  for (Operation &op : from.front().without_terminator()) {
    if (isMoved(&op))
      moved.push_back(&op);
    if (isMoved(&op) || !isa<WriteOp>(op))
      builder.clone(op, mapping);
  }
  for (Operation *op : llvm::reverse(moved))
    op->erase();
  for (func::FuncOp function : {from, to}) {
    for (auto call : llvm::to_vector(function.getOps<func::CallOp>()))
      if (call.use_empty())
        call.erase();
    eraseDeadOps(function.front());
  }
}

void Offloader::useHostVariables(func::FuncOp function) {
  for (Operation &op : function.front()) {
    if (auto call = dyn_cast<func::CallOp>(op))
      useHostVariables(symbols.lookup<func::FuncOp>(call.getCallee()));
    if (auto read = dyn_cast<ReadOp>(op))
      read.setVariable(
          mirrorOnHost(variableOf(read), sharding::fetchedAttrName).getName());
    if (auto write = dyn_cast<WriteOp>(op)) {
      // A gradient is cleared on both sides, and so need not come back.
      bool isGradient = variableOf(write).getRole() == Role::Gradient;
      write.setVariable(
          mirrorOnHost(variableOf(write), isGradient ? sharding::fetchedAttrName
                                                     : sharding::sentAttrName)
              .getName());
    }
  }
}

void Offloader::useDeviceVariables(func::FuncOp function) {
  for (ReadOp read : function.getOps<ReadOp>()) {
    VariableOp master = variableOf(read);
    if (!sharding::isOnHost(master))
      continue;
    VariableOp copy = declareVariable(
        symbols, Role::Copy, "device/" + master.getName(), master.getType());
    master->setAttr(sharding::sentAttrName, FlatSymbolRefAttr::get(copy));
    read.setVariable(copy.getName());
  }
}

void Offloader::run() {
  auto update = symbols.lookup<func::FuncOp>("update");
  DenseSet<Operation *> moved;
  SmallVector<VariableOp> gradients;
  for (WriteOp write : update.getOps<WriteOp>()) {
    auto call = write.getValue().getDefiningOp<func::CallOp>();
    if (!call || !suitsHost(symbols.lookup<func::FuncOp>(call.getCallee())))
      continue;
    moved.insert(write);
    VariableOp variable = variableOf(write);
    if (variable.getRole() == Role::Gradient)
      gradients.push_back(variable);
    else if (variable.getRole() != Role::Copy)
      variable->setAttr(sharding::hostAttrName,
                        UnitAttr::get(module.getContext()));
  }
  if (moved.empty())
    return;

  func::FuncOp hostUpdate = addHostFunction("update.host", EntryKind::Step);
  moveToHost(update, hostUpdate,
             [&](Operation *op) { return moved.contains(op); });
  model::Builder b(update.front().getTerminator());
  for (VariableOp gradient : gradients)
    b.write(gradient, b.zeros(gradient.getType()));

  // Even with no copy to derive, it sends the GPU its first weights.
  func::FuncOp hostPrepare = addHostFunction("prepare.host", EntryKind::Setup);
  if (!symbols.lookup("prepare"))
    addEntry(symbols, update, "prepare", EntryKind::Setup);
  moveToHost(symbols.lookup<func::FuncOp>("prepare"), hostPrepare,
             [&](Operation *op) {
               auto write = dyn_cast<WriteOp>(op);
               return write && sharding::isOnHost(symbols.lookup(
                                   write.getVariable().split('/').second));
             });

  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (function.isPublic())
      sharding::isOnHost(function) ? useHostVariables(function)
                                   : useDeviceVariables(function);
}

namespace {
struct ShardingOffloadPass
    : impl::ShardingOffloadPassBase<ShardingOffloadPass> {
  void runOnOperation() override {
    sharding::MeshOp mesh = sharding::findMesh(getOperation());
    if (mesh && mesh.getOffload())
      Offloader(getOperation()).run();
  }
};
} // namespace
} // namespace ftc
