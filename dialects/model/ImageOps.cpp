//===- ImageOps.cpp - Convolution and resampling --------------------------===//

#include "dialects/model/Builder.h"

#include <map>
#include <set>

using namespace mlir;

namespace ftc::model {

//===----------------------------------------------------------------------===//
// ConvolutionOp
//===----------------------------------------------------------------------===//

Value ConvolutionOp::get(Part part) {
  if (part == getComputes())
    return getResult();
  return getOperand(unsigned(part) - (part > getComputes()));
}

int64_t ConvolutionOp::getGroups() {
  return axesOf(get(Part::Input))[3].size / axesOf(get(Part::Filter))[3].size;
}

Value ConvolutionOp::buildLike(Builder &b, Part computes,
                               std::array<Value, 3> parts, Value base) {
  return create(b, parts[unsigned(computes)].getType(), computes,
                parts[computes == Part::Input ? 1 : 0],
                parts[computes == Part::Output ? 1 : 2], base, getStrideAttr(),
                getPaddingAttr(), getDilationAttr());
}

LogicalResult ConvolutionOp::verify() {
  for (auto [index, part] : llvm::enumerate(getParts())) {
    NamedTensorType type = typeOf(part);
    if (type.getRank() != 4 ||
        type.with(type.getAxes().drop_front(Part(index) != Part::Filter))
            .isDynamic())
      return emitOpError("expects four axes, static but for the examples");
  }
  ArrayRef<Axis> input = axesOf(get(Part::Input)),
                 filter = axesOf(get(Part::Filter)),
                 output = axesOf(get(Part::Output));
  if (input[0] != output[0])
    return emitOpError("must keep its examples");
  if (input[3].size % filter[3].size != 0 || output[3].size != filter[0].size ||
      output[3].size % getGroups() != 0)
    return emitOpError("expects a filter for whole groups of the channels");
  for (unsigned i : {0, 1}) {
    if (getStride()[i] < 1 || getDilation()[i] < 1 || getPadding()[i] < 0)
      return emitOpError("expects a positive stride and dilation, and no "
                         "negative padding");
    int64_t room = input[i + 1].size + 2 * getPadding()[i] -
                   getDilation()[i] * (filter[i + 1].size - 1) - 1;
    if (room < 0 || output[i + 1].size != room / getStride()[i] + 1)
      return emitOpError("expects an output for each place of the filter");
  }
  if (getBase() &&
      (getBase().getType() != getType() || getComputes() == Part::Input))
    return emitOpError("expects a base of the result's type, and none for an "
                       "input");
  return success();
}

Value ConvolutionOp::pullBack(Builder &b, unsigned operand, Value g) {
  if (operand == 2)
    return g;
  std::array<Value, 3> parts = getParts();
  parts[unsigned(getComputes())] = g;
  return buildLike(b, Part(operand + (Part(operand) >= getComputes())), parts);
}

//===----------------------------------------------------------------------===//
// ResampleOp
//===----------------------------------------------------------------------===//

LogicalResult ResampleOp::verify() {
  NamedTensorType from = getX().getType(), to = getType();
  StringRef axis = getAxis();
  if (!from.has(axis) || !to.has(axis) || from.getAxis(axis).isDynamic() ||
      to.getAxis(axis).isDynamic())
    return emitOpError("expects a static axis called ") << axis;
  if (from.replacing(axis, to.getAxis(axis)) != to)
    return emitOpError("changes an axis other than ") << axis;
  return success();
}

// The entries that read entry i lie at a few fixed distances from first(i), the
// inverse of the op's formula. Each distance is one more resampling.
Value ResampleOp::pullBack(Builder &b, unsigned, Value g) {
  Axis source = getX().getType().getAxis(getAxis());
  int64_t length = getType().getAxis(getAxis()).size;
  Builder::Spacing forward{getStepAttr().getInt(), getStartAttr().getInt(),
                           getDivisorAttr().getInt()};
  auto getInverse = [&](int64_t distance) {
    return Builder::Spacing{forward.divisor,
                            (distance + 1) * forward.step - 1 - forward.start,
                            forward.step};
  };
  // For each distance, the entries that have a reader there.
  std::map<int64_t, std::set<int64_t>> served;
  for (int64_t j = 0; j < length; ++j) {
    int64_t i = std::clamp<int64_t>(forward.at(j), 0, source.size - 1);
    served[j - getInverse(0).at(i)].insert(i);
  }

  Value entries = b.iota(source), total;
  for (const auto &[distance, readers] : served) {
    auto pull = [&](Value x) {
      return b.resample(x, getAxis(), source.size, getInverse(distance));
    };
    auto compareWith = [&](Predicate predicate, int64_t entry) {
      return b.compare(predicate, entries, b.constant(double(entry), entries));
    };
    Value term = pull(g);
    if (std::ssize(readers) < source.size) {
      Value isRead =
          b.compare(Predicate::Eq, entries,
                    pull(b.resample(entries, getAxis(), length, forward)));
      Value isInside =
          b.binary<AndOp>(compareWith(Predicate::Ge, *readers.begin()),
                          compareWith(Predicate::Le, *readers.rbegin()));
      term =
          b.select(b.binary<AndOp>(isRead, isInside), term, b.constant(0, g));
    }
    total = total ? b.add(total, term) : term;
  }
  return total;
}

} // namespace ftc::model
