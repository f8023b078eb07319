//===- EmitFusedOps.cpp - A fused kernel as loops over vectors ------------===//

#include "passes/emit/codegen/StageEmitter.h"
#include "passes/emit/cpu/Emitters.h"

using namespace mlir;
using namespace ftc::codegen;
using namespace ftc::exec;
using namespace ftc::model;

namespace ftc::cpu {

namespace {
class FusedEmitter : StageEmitter {
public:
  FusedEmitter(KernelFrame &frame, Block &body) : StageEmitter(frame, body) {}
  int64_t emit();

private:
  void emitReduction(const Stage &stage, StringAttr vectorAxis,
                     const Point &at);
  void emitStages(const Point &row);
  void clearPartialSums();
};
} // namespace

void FusedEmitter::emitReduction(const Stage &stage, StringAttr vectorAxis,
                                 const Point &at) {
  Exprs totals = frame.nest(stage.inner, vectorAxis, at,
                            startTotals(stage, bool(vectorAxis)),
                            [&](const Point &point, ArrayRef<Expr> carried) {
                              return addToTotals(stage, point, carried);
                            });
  for (auto [op, total] : llvm::zip(stage.stored, totals))
    store(op, isReduced(stage, vectorAxis) ? reduceLanes(op, total) : total,
          at);
}

void FusedEmitter::emitStages(const Point &row) {
  for (const Stage &stage : schedule.getStages()) {
    StringAttr vectorAxis = chooseVectorAxis(stage);
    frame.forEach(stage.outer, vectorAxis, row, [&](const Point &at) {
      if (stage.reduces)
        emitReduction(stage, vectorAxis, at);
      else
        emitMap(stage, at);
    });
  }
}

void FusedEmitter::clearPartialSums() {
  for (const Stage &stage : schedule.getStages())
    for (Operation *op : stage.stored)
      if (isa<PartialSumOp>(op))
        frame.forEach(stage.outer, chooseVectorAxis(stage), Point(),
                      [&](const Point &at) { clear(op, at); });
}

int64_t FusedEmitter::emit() {
  // Enough to balance a large CPU.
  constexpr int64_t mostItems = 64;
  allocateScratch(
      [&](int64_t size, Type type) { return code.allocate(size, type); });
  ArrayRef<Axis> rowAxes = schedule.getRowAxes();
  if (rowAxes.empty()) {
    emitStages(Point());
    return 1;
  }
  clearPartialSums();
  int64_t items =
      schedule.getParts().value_or(std::min(volume(rowAxes), mostItems));
  Expr rows = frame.countRows(rowAxes);
  code.loop(rows * frame.item / items, rows * (frame.item + 1) / items, 1,
            [&](Expr row) { emitStages(frame.locateRow(rowAxes, row)); });
  return items;
}

int64_t emitFusedOps(KernelFrame &frame, Block &body) {
  return FusedEmitter(frame, body).emit();
}

} // namespace ftc::cpu
