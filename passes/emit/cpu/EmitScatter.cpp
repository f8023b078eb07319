//===- EmitScatter.cpp - A scatter that repeats bit for bit ---------------===//
//
// Work items split the columns rather than the updates, so no two touch one
// element, and each adds its updates in order.
//
//===----------------------------------------------------------------------===//

#include "passes/emit/codegen/Evaluator.h"
#include "passes/emit/cpu/Emitters.h"

using namespace mlir;
using namespace ftc::codegen;
using namespace ftc::model;

namespace ftc::cpu {

static void addUpdate(KernelFrame &frame, ScatterAddOp op, const Point &point) {
  auto load = [&](Value tensor) {
    ArrayRef<Axis> axes = axesOf(tensor);
    return frame.buffers.at(tensor).load(
        linearize(frame.code, axes, point.along(axes)), point.mask);
  };
  Point target = point;
  target.coordinates[op.getAxisAttr()] =
      clampIndex(load(op.getIndices()),
                 frame.getLength(op.getType().getAxis(op.getAxis())));
  Coordinate offset =
      linearize(frame.code, axesOf(op), target.along(axesOf(op)));
  // The plan has put the base where the result goes.
  const Buffer &result = frame.buffers.at(op);
  result.store(result.load(offset, point.mask) + load(op.getUpdates()), offset,
               point.mask);
}

int64_t emitScatter(KernelFrame &frame, ScatterAddOp op) {
  constexpr int64_t columnsPerItem = 64;
  Code &code = frame.code;
  ArrayRef<Axis> axes = axesOf(op.getUpdates());
  const Axis &columns = axes.back();
  if (columns == axesOf(op.getIndices()).front()) {
    frame.forEach(axes, nullptr, Point(),
                  [&](const Point &point) { addUpdate(frame, op, point); });
    return 1;
  }

  Expr length = frame.getLength(columns), first = frame.item * columnsPerItem;
  Expr end = min(first + columnsPerItem, length);
  frame.forEach(axes.drop_back(), nullptr, Point(), [&](Point point) {
    code.loop(first, end, code.getLanes(), [&](Expr column) {
      point.coordinates[columns.name] = Coordinate::run(column);
      point.mask = code.maskBefore(column, length);
      addUpdate(frame, op, point);
    });
  });
  return llvm::divideCeilSigned(columns.size, columnsPerItem);
}

} // namespace ftc::cpu
