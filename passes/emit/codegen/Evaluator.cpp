//===- Evaluator.cpp - Computes a fused value at a point ------------------===//

#include "passes/emit/codegen/Evaluator.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::codegen {

Coordinate clampIndex(Expr index, Expr length) {
  Expr last = convert(length - 1, index.getElementType());
  return {convert(max(min(index, last), 0), length.getElementType())};
}

static Coordinate shift(Coordinate coordinate, int64_t by) {
  coordinate.base = coordinate.base + by;
  coordinate.isAligned &= by % coordinate.base.getCode().getLanes() == 0;
  return coordinate;
}

static Coordinate locateSample(ResampleOp op, Coordinate at, int64_t length) {
  Expr scaled =
      at.spelledOut() * op.getStepAttr().getInt() + op.getStartAttr().getInt();
  return {min(max(scaled, 0) / op.getDivisorAttr().getInt(), length - 1)};
}

/// The inverse of `linearize`. A run survives if it stays within the last axis.
static SmallVector<Coordinate> delinearize(Code &code, ArrayRef<Axis> axes,
                                           Coordinate offset) {
  SmallVector<Coordinate> coordinates(axes.size());
  for (size_t i = axes.size(); i-- > 1;) {
    int64_t size = axes[i].size;
    if (!offset.isAligned || size % code.getLanes() != 0)
      offset = {offset.spelledOut()};
    coordinates[i] = {offset.base % size, offset.isRun, offset.isAligned};
    offset = {offset.base / size};
  }
  if (!axes.empty())
    coordinates.front() = offset;
  return coordinates;
}

Expr Evaluator::evaluate(Value value, const Coordinates &at) {
  SmallVector<const void *> key{value.getAsOpaquePointer()};
  for (const Coordinate &coordinate : at)
    key.append({coordinate.base.get().getAsOpaquePointer(),
                coordinate.isRun ? this : nullptr});
  Expr &result = known[key];
  if (result)
    return result;

  // A reshape of what is in memory has the same offsets.
  const Home *home = findHome(value);
  if (auto reshape = value.getDefiningOp<ReshapeOp>(); reshape && !home)
    home = findHome(reshape.getX());
  if (home)
    result =
        home->buffer.load(home->getOffset(code, axesOf(value), at), point.mask);
  else
    result = compute(value.getDefiningOp(), at);
  return result;
}

Expr Evaluator::computePointwise(Operation *op, const Coordinates &at) {
  Point here;
  for (auto [axis, coordinate] : llvm::zip(axesOf(op->getResult(0)), at))
    here.coordinates[axis.name] = coordinate;
  Exprs operands;
  for (Value operand : op->getOperands())
    operands.push_back(evaluate(operand, here.along(axesOf(operand))));
  code.setLoc(op->getLoc());
  return emitPointwise(code, op, operands);
}

Expr Evaluator::computeReshape(ReshapeOp op, ArrayRef<Coordinate> at) {
  UntouchedAxes untouched = untouchedAxes(op);
  auto middle = [&](auto all) {
    return all.drop_front(untouched.leading).drop_back(untouched.trailing);
  };
  Coordinates source(at.take_front(untouched.leading));
  source.append(delinearize(code, middle(axesOf(op.getX())),
                            linearize(code, middle(axesOf(op)), middle(at))));
  llvm::append_range(source, at.take_back(untouched.trailing));
  return evaluate(op.getX(), source);
}

Expr Evaluator::computePad(PadOp op, Coordinates at) {
  Coordinate &coordinate = at[op.getType().find(op.getAxis()).value()];
  int64_t size = op.getX().getType().getAxis(op.getAxis()).size;
  coordinate = shift(coordinate, -op.getStartAttr().getInt());
  // A run stays one if it is wholly inside or wholly outside.
  if (!coordinate.isAligned || size % code.getLanes() != 0)
    coordinate = {coordinate.spelledOut()};
  Expr wanted = coordinate.base;
  int64_t last = size - (coordinate.isRun ? code.getLanes() : 1);
  coordinate.base = max(min(wanted, last), 0);
  return select(equal(wanted, coordinate.base), evaluate(op.getX(), at), 0);
}

Expr Evaluator::compute(Operation *op, Coordinates at) {
  if (op->hasTrait<Pointwise>())
    return computePointwise(op, at);
  if (std::optional<double> number = constantValue(op->getResult(0)))
    return code.number(*number, typeOf(op->getResult(0)).getElementType());
  if (isa<IotaOp>(op))
    return convert(at[0].base, code.getI32Type()) +
           convert(Coordinate{code.index(0), at[0].isRun}.spelledOut(),
                   code.getI32Type());
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return computeReshape(reshape, at);
  if (auto pad = dyn_cast<PadOp>(op))
    return computePad(pad, at);

  Value source = op->getOperand(0);
  unsigned position =
      typeOf(source).find(op->getAttrOfType<StringAttr>("axis")).value();
  const Axis &axis = axesOf(source)[position];
  Coordinate &coordinate = at[position];
  if (auto slice = dyn_cast<SliceOp>(op))
    coordinate = shift(coordinate, slice.getStartAttr().getInt());
  else if (auto resample = dyn_cast<ResampleOp>(op))
    coordinate = locateSample(resample, coordinate, axis.size);
  else if (auto take = dyn_cast<TakeOp>(op))
    coordinate = clampIndex(evaluate(take.getIndices(), {coordinate}),
                            frame.getLength(axis));
  else
    coordinate = {code.index(axis.size - 1) - coordinate.spelledOut()};
  return evaluate(source, at);
}

} // namespace ftc::codegen
