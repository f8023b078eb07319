//===- Partition.cpp - One rank's share of a step -------------------------===//
//
// Each rank has examples of its own, so its gradients and metrics are partial.
// Under ZeRO, a weight, its 16-bit copy, its gradient and its optimizer state
// are shards. The stages differ in which wholes a rank keeps beside them:
//
//   stage 1: `whole/WEIGHT`, and the gradient so far as `partial/WEIGHT`
//   stage 2: `whole/WEIGHT`; each micro-batch reduces its gradient
//   stage 3: none; each micro-batch gathers its weights too
//
//===----------------------------------------------------------------------===//

#include "dialects/model/Declarations.h"
#include "dialects/optimizer/OptimizerOps.h"
#include "dialects/sharding/ShardingOps.h"
#include "passes/Passes.h"
#include "passes/Utilities.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_SHARDINGPARTITIONPASS
#include "passes/Passes.h.inc"

static bool reducesRows(Operation *op, const Axis &rows) {
  return isa<Reduction>(op) && op->getNumOperands() == 1 &&
         typeOf(op->getOperand(0)).isLedBy(rows) &&
         !typeOf(op->getResult(0)).has(rows.name);
}

/// Whether a weight's rows meet only in sums and maxima, if at all.
static bool worksOnShards(func::FuncOp rule) {
  ArrayRef<Axis> axes = axesOf(rule.getArgument(0));
  if (axes.empty())
    return false;
  auto hasRows = [&](Value x) { return typeOf(x).has(axes[0].name); };
  return llvm::all_of(rule.front().without_terminator(), [&](Operation &op) {
    return isRowWise(&op, axes[0]) || reducesRows(&op, axes[0]) ||
           (llvm::none_of(op.getOperands(), hasRows) &&
            llvm::none_of(op.getResults(), hasRows));
  });
}

namespace {
class Partitioner {
public:
  Partitioner(ModuleOp module, sharding::MeshOp mesh)
      : module(module), symbols(module), ranks(mesh.getRanksAttr().getInt()),
        zero(mesh.getZeroAttr().getInt()) {}

  void run();

private:
  void shrink(Value value) const {
    value.setType(sharding::getShardType(typeOf(value), ranks));
  }
  void split(VariableOp variable);
  void splitWeight(VariableOp weight);
  void completeReduction(Operation *op, int64_t wholeRows);
  void splitRule(func::FuncOp rule);
  void splitVariables();
  void readWhole(ReadOp read);
  void reduceGradient(WriteOp write, func::FuncOp update);
  void shareLayerState(func::FuncOp update);
  void buildGather(func::FuncOp update);
  void buildCombine(func::FuncOp update, ArrayRef<VariableOp> metrics);

  ModuleOp module;
  SymbolTable symbols;
  int64_t ranks, zero;
  /// Of each variable that is now a shard.
  DenseMap<Operation *, NamedTensorType> wholeTypes;
  /// From a shard to the variable that holds it gathered.
  llvm::MapVector<VariableOp, VariableOp> gathered;
};
} // namespace

void Partitioner::split(VariableOp variable) {
  if (!variable)
    return;
  NamedTensorType whole = wholeTypes[variable] = variable.getType();
  variable.setType(sharding::getShardType(whole, ranks));
  variable->setAttr(
      sharding::rowsAttrName,
      OpBuilder(variable).getI64IntegerAttr(whole.getAxes()[0].size));
}

void Partitioner::splitWeight(VariableOp weight) {
  if (weight.isTrainable())
    split(gradientOf(symbols, weight));
  split(symbols.lookup<VariableOp>(nameCopy(weight)));
  split(weight);
}

/// Leaves out the rows past the end, and takes in the other ranks'.
void Partitioner::completeReduction(Operation *op, int64_t wholeRows) {
  model::Builder b(op);
  Value x = op->getOperand(0), partial = op->getResult(0);
  const Axis &rows = axesOf(x).front();
  Value rank =
      b.read(declareVariable(symbols, Role::Input, "step/rank",
                             NamedTensorType::get({}, b.getF64Type())));
  Value row = b.add(b.cast(b.iota(rows), b.getF64Type()),
                    b.scale(rank, double(rows.size)));
  Value exists =
      b.compare(Predicate::Lt, row, b.constant(double(wholeRows), row));
  Value filler = b.constant(isSummation(op) ? 0 : -INFINITY, x);
  op->setOperand(0, b.broadcast(b.select(exists, x, filler), axesOf(x)));

  b.setInsertionPointAfter(op);
  Value whole = isSummation(op) ? sharding::convert<sharding::AllReduceOp>(
                                      b, partial, partial.getType())
                                : sharding::convert<sharding::AllMaxOp>(
                                      b, partial, partial.getType());
  partial.replaceAllUsesExcept(whole, whole.getDefiningOp());
}

void Partitioner::splitRule(func::FuncOp rule) {
  Axis rows = axesOf(rule.getArgument(0)).front();
  SmallVector<Value> values(rule.getArguments());
  SmallVector<Operation *> reductions;
  for (Operation &op : rule.front()) {
    llvm::append_range(values, op.getResults());
    if (reducesRows(&op, rows))
      reductions.push_back(&op);
  }
  for (Value value : values)
    if (typeOf(value).isLedBy(rows))
      shrink(value);
  for (Operation *reduction : reductions)
    completeReduction(reduction, rows.size);
  rule.setType(FunctionType::get(rule.getContext(),
                                 rule.front().getArgumentTypes(),
                                 rule.front().back().getOperandTypes()));
}

void Partitioner::splitVariables() {
  DenseMap<Operation *, bool> canSplit;
  symbols.lookup("update")->walk([&](optimizer::ApplyOp apply) {
    auto rule = symbols.lookup<func::FuncOp>(apply.getRule());
    auto [answer, isNew] = canSplit.try_emplace(rule);
    if (isNew && zero > 0 && worksOnShards(rule)) {
      answer->second = true;
      splitRule(rule);
    }
    if (answer->second)
      splitWeight(symbols.lookup<VariableOp>(apply.getParameter()));
  });
  if (zero == 3)
    for (VariableOp weight : module.getOps<VariableOp>())
      if (weight.getInit() && !weight.isTrainable() && !weight.getBuffer() &&
          weight.getType().getRank() > 0)
        splitWeight(weight);
}

/// Gives the users of a variable that is now a shard what they had before.
void Partitioner::readWhole(ReadOp read) {
  auto shard = symbols.lookup<VariableOp>(read.getVariable());
  NamedTensorType type = wholeTypes.lookup(shard);
  if (!type)
    return;
  model::Builder b(read);
  Value whole;
  if (shard.getRole() == Role::Gradient && zero == 1) {
    whole = b.read(declareVariable(
        symbols, Role::Gradient,
        "partial/" + shard.getSymName().split('/').second, type));
  } else if (shard.getRole() == Role::Gradient) {
    whole = sharding::convert<sharding::UnreduceOp>(b, b.read(shard), type);
  } else if (zero == 3) {
    whole = sharding::convert<sharding::AllGatherOp>(b, b.read(shard), type);
  } else {
    gathered[shard] = declareVariable(symbols, Role::Copy,
                                      "whole/" + shard.getSymName(), type);
    whole = b.read(gathered[shard]);
  }
  read.replaceAllUsesWith(whole);
  read.erase();
}

void Partitioner::reduceGradient(WriteOp write, func::FuncOp update) {
  auto gradient = symbols.lookup<VariableOp>(write.getVariable());
  StringRef name = gradient.getSymName();
  if (!name.consume_front("gradient/"))
    return;
  model::Builder b(write);
  Value partial = write.getValue();
  if (!sharding::isShard(gradient))
    return write.getValueMutable().set(sharding::convert<sharding::AllReduceOp>(
        b, partial, partial.getType(), /*last=*/true));
  write.getValueMutable().set(sharding::convert<sharding::ReduceScatterOp>(
      b, partial, gradient.getType(), /*last=*/zero == 1));
  if (zero > 1)
    return;
  auto soFar = symbols.lookup<VariableOp>(("partial/" + name).str());
  b.write(soFar, partial);
  b.setInsertionPoint(update.front().getTerminator());
  b.write(soFar, b.zeros(soFar.getType()));
}

/// Running statistics follow the first rank's examples, as in PyTorch.
void Partitioner::shareLayerState(func::FuncOp update) {
  for (ReadOp read : update.getOps<ReadOp>()) {
    if (!read.getVariable().starts_with("change/"))
      continue;
    OpBuilder b(read->getNextNode());
    Value first =
        sharding::convert<sharding::BroadcastOp>(b, read, read.getType());
    read.getResult().replaceAllUsesExcept(first, first.getDefiningOp());
  }
}

void Partitioner::buildGather(func::FuncOp update) {
  if (gathered.empty())
    return;
  if (!symbols.lookup("prepare"))
    addEntry(symbols, update, "prepare", EntryKind::Setup);
  func::FuncOp gather = addEntry(symbols, update, "gather", EntryKind::Step);
  model::Builder b(gather.front().getTerminator());
  for (auto [shard, whole] : gathered)
    b.write(whole, sharding::convert<sharding::AllGatherOp>(b, b.read(shard),
                                                            whole.getType()));
}

void Partitioner::buildCombine(func::FuncOp update,
                               ArrayRef<VariableOp> metrics) {
  func::FuncOp combine = addEntry(symbols, update, "combine", EntryKind::Step);
  model::Builder b(combine.front().getTerminator());
  for (VariableOp metric : metrics)
    b.write(metric, sharding::convert<sharding::AllReduceOp>(b, b.read(metric),
                                                             metric.getType()));
}

void Partitioner::run() {
  splitVariables();
  auto update = symbols.lookup<func::FuncOp>("update");
  SetVector<VariableOp> reported;
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    if (function.isPrivate() || function == update ||
        function.getName() == "measure")
      continue;
    if (function.getName() == "prepare") {
      // Each rank narrows its own shards.
      for (ReadOp read : function.getOps<ReadOp>())
        if (sharding::isShard(symbols.lookup<VariableOp>(read.getVariable()))) {
          shrink(read);
          shrink(read->user_begin()->getResult(0));
        }
      continue;
    }
    for (ReadOp read : llvm::to_vector(function.getOps<ReadOp>()))
      readWhole(read);
    for (WriteOp write : llvm::to_vector(function.getOps<WriteOp>())) {
      reduceGradient(write, update);
      if (auto variable = symbols.lookup<VariableOp>(write.getVariable());
          variable.getRole() == Role::Metric)
        reported.insert(variable);
    }
  }
  shareLayerState(update);
  buildGather(update);
  buildCombine(update, reported.getArrayRef());
}

namespace {
struct ShardingPartitionPass
    : impl::ShardingPartitionPassBase<ShardingPartitionPass> {
  void runOnOperation() override {
    sharding::MeshOp mesh = sharding::findMesh(getOperation());
    if (mesh && mesh.getRanks() > 1)
      Partitioner(getOperation(), mesh).run();
  }
};
} // namespace
} // namespace ftc
