//===- KernelFrame.cpp - What every kernel emitter starts from ------------===//

#include "passes/emit/codegen/KernelFrame.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::codegen {

Coordinates Point::along(ArrayRef<Axis> axes) const {
  return Coordinates(llvm::map_range(
      axes, [&](const Axis &axis) { return coordinates.at(axis.name); }));
}

static SmallVector<Value> tensorsOf(exec::KernelOp kernel) {
  SmallVector<Value> tensors(kernel.getBody()->getArguments());
  llvm::append_range(tensors, kernel.getYielded());
  return tensors;
}

SmallVector<Type> KernelFrame::getArgumentTypes(exec::KernelOp kernel) {
  SmallVector<Type> types(1 + kernel.getCounts().size(),
                          IndexType::get(kernel.getContext()));
  for (Value tensor : tensorsOf(kernel))
    types.push_back(Buffer::getType(typeOf(tensor).getNumElements(),
                                    typeOf(tensor).getElementType()));
  return types;
}

KernelFrame::KernelFrame(exec::KernelOp kernel, Block &function, int64_t lanes)
    : code(kernel.getLoc(), function, lanes) {
  auto *argument = function.args_begin();
  item = code.wrap(*argument++);
  for (Attribute name : kernel.getCounts())
    counts[name] = code.wrap(*argument++);
  for (Value tensor : tensorsOf(kernel))
    buffers[tensor] = Buffer(*argument++, typeOf(tensor).getElementType());
}

Expr KernelFrame::getLength(const Axis &axis) {
  return axis.isDynamic() ? counts.at(axis.count) : code.index(axis.size);
}

Expr KernelFrame::countRows(ArrayRef<Axis> rowAxes) {
  return getLength(rowAxes.front()) * volume(rowAxes.drop_front());
}

Point KernelFrame::locateRow(ArrayRef<Axis> rowAxes, Expr row) {
  Point point;
  for (const Axis &axis : llvm::reverse(rowAxes.drop_front())) {
    point.coordinates[axis.name] = {(row % axis.size).named(axis.name)};
    row = row / axis.size;
  }
  point.coordinates[rowAxes.front().name] = {row};
  return point;
}

std::pair<Expr, Expr> KernelFrame::getShare(const Axis &axis, Expr part,
                                            int64_t parts) {
  Expr length = getLength(axis);
  return {length * part / parts, length * (part + 1) / parts};
}

Exprs KernelFrame::nest(
    ArrayRef<Axis> axes, StringAttr vectorAxis, const Point &point,
    ArrayRef<Expr> start,
    function_ref<Exprs(const Point &, ArrayRef<Expr>)> emitBody) {
  if (axes.empty())
    return emitBody(point, start);
  const Axis &axis = axes.front();
  bool inVectors = axis.name == vectorAxis;
  Expr length = getLength(axis);
  return code.fold(0, length, inVectors ? code.getLanes() : 1, start,
                   [&](Expr i, ArrayRef<Expr> carried) {
                     Point inner = point;
                     inner.coordinates[axis.name] = {i, inVectors, inVectors};
                     if (inVectors)
                       inner.mask = code.maskBefore(i, length);
                     return nest(axes.drop_front(), vectorAxis, inner, carried,
                                 emitBody);
                   });
}

void KernelFrame::forEach(ArrayRef<Axis> axes, StringAttr vectorAxis,
                          const Point &point,
                          function_ref<void(const Point &)> emitBody) {
  nest(axes, vectorAxis, point, {}, [&](const Point &inner, ArrayRef<Expr>) {
    emitBody(inner);
    return Exprs();
  });
}

} // namespace ftc::codegen
