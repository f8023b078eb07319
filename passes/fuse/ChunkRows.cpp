//===- ChunkRows.cpp - Wide tensors, a few rows at a time -----------------===//
//
// Logits are rows x vocabulary, and larger than all other activations together.
// Everything that touches them is either row-wise or a sum over rows, whatever
// the loss, so it can run on one chunk of rows after another.
//
//===----------------------------------------------------------------------===//

#include "dialects/model/Declarations.h"
#include "dialects/sharding/ShardingOps.h"
#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_EXECCHUNKROWSPASS
#include "passes/Passes.h.inc"

using OpSet = SetVector<Operation *>;

static int64_t bytesPerRow(Value value) {
  return typeOf(value).getNumBytes() / axesOf(value).front().size;
}

static int64_t elementsPerRow(Value value) {
  return volume(axesOf(value).drop_front());
}

namespace {
/// Chunks the widest tensors that one dynamic axis leads.
class RowChunker {
public:
  RowChunker(Block &body, Value widest, int64_t chunkRows)
      : body(body), axis(axesOf(widest).front()), width(elementsPerRow(widest)),
        chunkRows(chunkRows) {}

  void run();

private:
  bool isWide(Value value) const {
    return typeOf(value).isLedBy(axis) && elementsPerRow(value) == width;
  }
  bool sumsOverRows(Operation *op) const;
  bool isChunkable(Operation *op) const {
    return isRowWise(op, axis) || sumsOverRows(op);
  }
  bool needsChunking(Operation *op) const;

  void assignSweeps();
  void recomputeWideOperands(Operation *op, IRMapping &copies);
  OpSet collectSweep(unsigned sweep) const;
  void unroll(const OpSet &group);

  Block &body;
  Axis axis;
  int64_t width;
  int64_t chunkRows;
  /// For each op that depends on a wide tensor: how many times all rows must
  /// have been seen before it can start.
  DenseMap<Operation *, unsigned> sweepOf;
  unsigned lastSweep = 0;
};
} // namespace

bool RowChunker::sumsOverRows(Operation *op) const {
  return isSummation(op) && !typeOf(op->getResult(0)).isDynamic() &&
         llvm::all_of(op->getOperands(),
                      [&](Value x) { return typeOf(x).isLedBy(axis); });
}

bool RowChunker::needsChunking(Operation *op) const {
  auto wide = [&](Value value) { return isWide(value); };
  return isChunkable(op) && (llvm::any_of(op->getOperands(), wide) ||
                             llvm::any_of(op->getResults(), wide));
}

void RowChunker::assignSweeps() {
  for (Operation &op : body) {
    std::optional<unsigned> sweep;
    if (needsChunking(&op))
      sweep = 0;
    for (Value operand : op.getOperands()) {
      auto found = sweepOf.find(operand.getDefiningOp());
      if (found == sweepOf.end())
        continue;
      bool streams = isRowWise(found->first, axis) && isChunkable(&op);
      sweep = std::max(sweep.value_or(0), found->second + !streams);
    }
    if (sweep)
      sweepOf[&op] = *sweep;
    if (needsChunking(&op))
      lastSweep = std::max(lastSweep, sweepOf[&op]);
  }
}

/// Gives `op` its own copy of the wide values from earlier sweeps.
void RowChunker::recomputeWideOperands(Operation *op, IRMapping &copies) {
  unsigned sweep = sweepOf.at(op);
  for (OpOperand &operand : op->getOpOperands()) {
    Operation *source = operand.get().getDefiningOp();
    if (!source || !isWide(operand.get()) || !isRowWise(source, axis) ||
        sweepOf.at(source) == sweep)
      continue;
    if (!copies.contains(operand.get())) {
      Operation *copy = OpBuilder(op).clone(*source);
      sweepOf[copy] = sweep;
      copies.map(operand.get(), copy->getResult(0));
      recomputeWideOperands(copy, copies);
    }
    operand.set(copies.lookup(operand.get()));
  }
}

/// The sweep's ops on wide tensors and the narrow ones between them, in order.
OpSet RowChunker::collectSweep(unsigned sweep) const {
  OpSet group;
  for (Operation &op : llvm::reverse(body)) {
    auto found = sweepOf.find(&op);
    if (found == sweepOf.end() || found->second != sweep || op.use_empty())
      continue;
    if (needsChunking(&op) || llvm::any_of(op.getUsers(), [&](Operation *user) {
          return group.contains(user);
        }))
      group.insert(&op);
  }
  return {group.rbegin(), group.rend()};
}

/// Moves what depends on the group from among its ops to just after them.
static void moveUsersBelow(const OpSet &group) {
  OpSet users;
  for (Operation *op = group.front(); op != group.back();
       op = op->getNextNode())
    if (!group.contains(op) && llvm::any_of(op->getOperands(), [&](Value x) {
          return group.contains(x.getDefiningOp()) ||
                 users.contains(x.getDefiningOp());
        }))
      users.insert(op);
  for (Operation *op : llvm::reverse(users))
    op->moveAfter(group.back());
}

/// If `sum` is only added to a variable: that addition.
static AddOp findAccumulation(Operation *sum) {
  auto add = sum->hasOneUse() ? dyn_cast<AddOp>(*sum->user_begin()) : AddOp();
  if (add && isa<ReadOp, sharding::UnreduceOp>(add.getLhs().getDefiningOp()) &&
      add.getLhs().getType() == add.getRhs().getType())
    return add;
  return {};
}

/// Builds `value` again, with all that it needs.
static Value repeat(OpBuilder &builder, Value value) {
  IRMapping mapping;
  for (Value operand : value.getDefiningOp()->getOperands())
    mapping.map(operand, repeat(builder, operand));
  return builder.clone(*value.getDefiningOp(), mapping)->getResult(0);
}

void RowChunker::unroll(const OpSet &group) {
  moveUsersBelow(group);
  model::Builder b(group.back());
  // A weight's gradient takes each chunk's share in turn, and so needs no copy.
  DenseMap<Operation *, Value> totals;
  for (Operation *op : group)
    if (AddOp add = sumsOverRows(op) ? findAccumulation(op) : AddOp()) {
      totals[op] = repeat(b, add.getLhs());
      add.replaceAllUsesWith(op->getResult(0));
      add.erase();
    }

  DenseMap<Operation *, SmallVector<Value>> chunks;
  for (int64_t start = 0; start < axis.size; start += chunkRows) {
    Axis part = axis;
    part.start = start;
    part.size = std::min(chunkRows, axis.size - start);
    // The views come first, so that none stands between ops that could fuse.
    IRMapping mapping;
    for (Operation *op : group)
      for (Value x : op->getOperands())
        if (typeOf(x).isLedBy(axis) && !mapping.contains(x) &&
            !group.contains(x.getDefiningOp()))
          mapping.map(x, exec::ChunkOp::create(
                             b, typeOf(x).replacing(axis.name, part), x));
    for (Operation *op : group) {
      b.setLoc(op->getLoc());
      Value result = b.clone(*op, mapping)->getResult(0);
      if (sumsOverRows(op)) {
        Value &total = totals[op];
        total = total ? b.add(total, result) : result;
      } else {
        result.setType(typeOf(result).replacing(axis.name, part));
        chunks[op].push_back(result);
      }
    }
  }

  for (Operation *op : group) {
    Value whole = totals.lookup(op);
    if (!whole)
      whole = exec::JoinOp::create(b, op->getResultTypes()[0], chunks[op]);
    op->getResult(0).replaceAllUsesWith(whole);
  }
  for (Operation *op : group) {
    sweepOf.erase(op);
    op->erase();
  }
}

void RowChunker::run() {
  assignSweeps();
  SmallVector<IRMapping> copies(lastSweep + 1);
  for (Operation &op : body)
    if (needsChunking(&op))
      recomputeWideOperands(&op, copies[sweepOf.at(&op)]);

  SmallVector<OpSet> groups;
  for (unsigned sweep = 0; sweep <= lastSweep; ++sweep)
    groups.push_back(collectSweep(sweep));
  for (const OpSet &group : groups) {
    // An earlier sweep may have moved these.
    SmallVector<Operation *> ordered(group.getArrayRef());
    llvm::sort(ordered, std::mem_fn(&Operation::isBeforeInBlock));
    if (!ordered.empty())
      unroll({ordered.begin(), ordered.end()});
  }
  eraseDeadOps(body);
}

static Value findWidest(Block &body, StringRef axis) {
  Value widest;
  for (Operation &op : body)
    for (Value value : op.getResults()) {
      ArrayRef<Axis> axes = axesOf(value);
      if (axes.size() > 1 && axes[0].name == axis && axes[0].isDynamic() &&
          !typeOf(value).with(axes.drop_front()).isDynamic() &&
          typeOf(value).isFloat() &&
          (!widest || elementsPerRow(value) > elementsPerRow(widest)))
        widest = value;
    }
  return widest;
}

/// Each chunk reads the head's weights and their gradient once more, so chunks
/// are as large as a modest buffer allows.
static int64_t chooseChunkRows(Value widest, int64_t bufferBytes) {
  constexpr int64_t multiple = 64, narrowest = 8192;
  if (elementsPerRow(widest) < narrowest)
    return axesOf(widest).front().size;
  return std::max(multiple,
                  bufferBytes / bytesPerRow(widest) / multiple * multiple);
}

namespace {
struct ExecChunkRowsPass : impl::ExecChunkRowsPassBase<ExecChunkRowsPass> {
  using Base::Base;

  void runOnOperation() override {
    // A selection comes first, since its tensors are the widest.
    SmallVector<std::pair<StringRef, CountKind>> axes;
    for (CountKind kind : {CountKind::Selection, CountKind::Elements})
      llvm::copy_if(getCounts(getOperation()), std::back_inserter(axes),
                    [&](auto count) { return count.second == kind; });
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (auto [axis, kind] : axes) {
        Value widest = findWidest(function.front(), axis);
        if (!widest || function.isPrivate())
          continue;
        int64_t chunkRows = kind == CountKind::Selection && rows > 0
                                ? rows
                                : chooseChunkRows(widest, bytes);
        if (chunkRows < axesOf(widest).front().size)
          RowChunker(function.front(), widest, chunkRows).run();
      }
  }
};
} // namespace
} // namespace ftc
