//===- Communication.cpp - What a function sends to other ranks -----------===//

#include "passes/partition/Communication.h"

#include "dialects/sharding/ShardingOps.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc;
using namespace ftc::model;

static int64_t countSentBytes(Operation *op, int64_t ranks) {
  // An all-reduce is a reduce-scatter and then an all-gather.
  int64_t rounds = isa<sharding::AllReduceOp, sharding::AllMaxOp>(op) ? 2 : 1;
  return rounds * sumBytes(sharding::getWholes(op)) * (ranks - 1) / ranks;
}

static int64_t findPeakOfWholes(Block &body) {
  DenseMap<Operation *, int64_t> taken, freed;
  auto hold = [&](Value whole, Operation *first, Operation *last) {
    if (llvm::any_of(whole.getUsers(), llvm::IsaPred<WriteOp>))
      return;
    for (Operation *user : whole.getUsers())
      last = last->isBeforeInBlock(user) ? user : last;
    taken[first] += typeOf(whole).getNumBytes();
    freed[last] += typeOf(whole).getNumBytes();
  };
  for (Operation &op : body)
    if (isa<sharding::AllGatherOp, sharding::ReduceScatterOp>(op))
      for (Value whole : sharding::getWholes(&op))
        hold(whole, whole.getDefiningOp(), sharding::findAwaiter(&op));

  int64_t bytes = 0, peak = 0;
  for (Operation &op : body) {
    bytes += taken.lookup(&op);
    peak = std::max(peak, bytes);
    bytes -= freed.lookup(&op);
  }
  return peak;
}

void ftc::recordCommunication(Block &body, exec::ProgramOp program) {
  sharding::MeshOp mesh =
      sharding::findMesh(program->getParentOfType<ModuleOp>());
  if (!mesh)
    return;
  int64_t always = 0, last = 0;
  for (Operation &op : body)
    if (sharding::isCollective(&op))
      (sharding::waitsForLastMicroBatch(&op) ? last : always) +=
          countSentBytes(&op, mesh.getRanksAttr().getInt());
  OpBuilder b(program);
  program->setAttr("communicated", b.getI64IntegerAttr(always));
  program->setAttr("communicated_last", b.getI64IntegerAttr(last));
  program->setAttr("communication_bytes",
                   b.getI64IntegerAttr(findPeakOfWholes(body)));
}
