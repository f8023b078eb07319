//===- EmitFusedOps.cpp - A fused kernel as loops over vectors ------------===//

#include "dialects/exec/KernelSchedule.h"
#include "passes/cpu/Evaluator.h"

#include <cmath>

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

namespace ftc::cpu {

namespace {
class FusedEmitter {
public:
  FusedEmitter(KernelFrame &frame, Block &body);
  int64_t emit();

private:
  const Home *findHome(Value value) const;
  Coordinate getOffset(Operation *op, const Point &point);
  void store(Operation *op, Expr value, const Point &point);
  void emitMap(const Stage &stage, const Point &row);
  Exprs emitReductionBody(const Stage &stage, const Point &point,
                          ArrayRef<Expr> totals);
  void emitReduction(const Stage &stage, const Point &row);
  void emitStages(const Point &row);
  void clearPartialSums();

  KernelFrame &frame;
  Code &code;
  KernelSchedule schedule;
  DenseMap<Value, Home> homes;
  unsigned currentStage = 0;
};
} // namespace

FusedEmitter::FusedEmitter(KernelFrame &frame, Block &body)
    : frame(frame), code(frame.code), schedule(body) {
  for (auto [tensor, buffer] : frame.buffers)
    homes[tensor] = {buffer};
  // LLVM removes the stores to those that no later stage loads.
  bool hasRows = schedule.getRowAxis().has_value();
  for (const Stage &stage : schedule.getStages())
    for (Operation *op : stage.stored)
      if (Value value = op->getResult(0); !homes.contains(value))
        homes[value] = {
            code.allocate(volume(stage.outer), typeOf(value).getElementType()),
            hasRows};
}

const Home *FusedEmitter::findHome(Value value) const {
  return schedule.isInMemory(value, currentStage) ? &homes.at(value) : nullptr;
}

Coordinate FusedEmitter::getOffset(Operation *op, const Point &point) {
  ArrayRef<Axis> axes = axesOf(op->getResult(0));
  Point here = point;
  if (isa<PartialSumOp>(op))
    here.coordinates[axes.front().name] = {frame.item};
  return homes.at(op->getResult(0)).getOffset(code, axes, here.along(axes));
}

void FusedEmitter::store(Operation *op, Expr value, const Point &point) {
  const Buffer &buffer = homes.at(op->getResult(0)).buffer;
  Coordinate offset = getOffset(op, point);
  if (isa<PartialSumOp>(op))
    value = buffer.load(offset, point.mask) + value;
  buffer.store(value, offset, point.mask);
}

static StringAttr lastName(ArrayRef<Axis> axes) {
  return axes.empty() ? StringAttr() : axes.back().name;
}

void FusedEmitter::emitMap(const Stage &stage, const Point &row) {
  frame.forEach(stage.outer, lastName(stage.outer), row, [&](const Point &at) {
    auto find = [&](Value value) { return findHome(value); };
    Evaluator evaluator(code, at, find);
    // All loads come first, since a result may share memory with an input.
    auto values = llvm::map_to_vector(stage.stored, [&](Operation *op) {
      return evaluator.evaluate(op->getResult(0));
    });
    for (auto [op, value] : llvm::zip(stage.stored, values))
      store(op, value, at);
  });
}

static Expr identityOf(Code &code, Operation *reduction) {
  return code.number(isa<MaxOp>(reduction) ? -INFINITY : 0,
                     typeOf(reduction->getResult(0)).getElementType());
}

Exprs FusedEmitter::emitReductionBody(const Stage &stage, const Point &point,
                                      ArrayRef<Expr> totals) {
  auto find = [&](Value value) { return findHome(value); };
  Evaluator evaluator(code, point, find);
  Exprs next;
  for (auto [op, total] : llvm::zip(stage.stored, totals)) {
    Expr term = evaluator.evaluate(op->getOperand(0));
    if (isa<DotOp>(op))
      term = term * evaluator.evaluate(op->getOperand(1));
    if (point.mask)
      term = select(point.mask, term, identityOf(code, op));
    next.push_back(isa<MaxOp>(op) ? max(total, term) : total + term);
  }
  return next;
}

/// The axis along which the stage's largest input is contiguous.
static StringAttr chooseVectorAxis(const Stage &stage) {
  Value largest = *llvm::max_element(
      stage.stored.front()->getOperands(), [](Value a, Value b) {
        return typeOf(a).getNumElements() < typeOf(b).getNumElements();
      });
  StringAttr name = lastName(axesOf(largest));
  for (const Axis &axis : llvm::concat<const Axis>(stage.outer, stage.inner))
    if (axis.name == name)
      return name;
  return lastName(stage.outer.empty() ? stage.inner : stage.outer);
}

void FusedEmitter::emitReduction(const Stage &stage, const Point &row) {
  StringAttr vectorAxis = chooseVectorAxis(stage);
  bool reducesLanes = llvm::any_of(
      stage.inner, [&](const Axis &axis) { return axis.name == vectorAxis; });
  frame.forEach(stage.outer, vectorAxis, row, [&](const Point &at) {
    Exprs totals;
    for (Operation *op : stage.stored)
      totals.push_back(vectorAxis ? widen(identityOf(code, op))
                                  : identityOf(code, op));
    totals = frame.nest(stage.inner, vectorAxis, at, totals,
                        [&](const Point &point, ArrayRef<Expr> carried) {
                          return emitReductionBody(stage, point, carried);
                        });
    for (auto [op, total] : llvm::zip(stage.stored, totals)) {
      if (reducesLanes)
        total = isa<MaxOp>(op) ? maxLanes(total) : sumLanes(total);
      store(op, total, at);
    }
  });
}

void FusedEmitter::emitStages(const Point &row) {
  for (auto [index, stage] : llvm::enumerate(schedule.getStages())) {
    currentStage = index;
    if (stage.reduces)
      emitReduction(stage, row);
    else
      emitMap(stage, row);
  }
}

void FusedEmitter::clearPartialSums() {
  for (const Stage &stage : schedule.getStages())
    for (Operation *op : stage.stored)
      if (isa<PartialSumOp>(op))
        frame.forEach(stage.outer, lastName(stage.outer), Point(),
                      [&](const Point &at) {
                        homes.at(op->getResult(0))
                            .buffer.store(identityOf(code, op),
                                          getOffset(op, at), at.mask);
                      });
}

int64_t FusedEmitter::emit() {
  const std::optional<Axis> &rowAxis = schedule.getRowAxis();
  if (!rowAxis) {
    emitStages(Point());
    return 1;
  }
  clearPartialSums();
  int64_t parts =
      schedule.getParts().value_or(std::min<int64_t>(rowAxis->size, 64));
  auto [first, end] = frame.getShare(*rowAxis, frame.item, parts);
  code.loop(first, end, 1, [&](Expr i) {
    Point row;
    row.coordinates[rowAxis->name] = {i};
    emitStages(row);
  });
  return parts;
}

int64_t emitFusedOps(KernelFrame &frame, Block &body) {
  return FusedEmitter(frame, body).emit();
}

} // namespace ftc::cpu
