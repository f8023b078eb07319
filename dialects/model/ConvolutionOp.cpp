//===- ConvolutionOp.cpp - A convolution and its gradients ----------------===//

#include "dialects/model/Builder.h"

using namespace mlir;

namespace ftc::model {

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

// Its axes are matched by place, so their names promise nothing.
bool ConvolutionOp::mixes(OpOperand &, const Axis &) { return true; }

double ConvolutionOp::countFlopsOf(Type filter, Type output) {
  return 2 * double(cast<NamedTensorType>(output).getNumElements()) *
         double(volume(cast<NamedTensorType>(filter).getAxes().drop_front()));
}

double ConvolutionOp::countFlops(int64_t) {
  return countFlopsOf(get(Part::Filter).getType(), get(Part::Output).getType());
}

} // namespace ftc::model
