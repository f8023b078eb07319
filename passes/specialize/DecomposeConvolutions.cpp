//===- DecomposeConvolutions.cpp - Convolutions in primitives -------------===//
//
// Each window of the input is written out, and multiplied with the filter. The
// gradients of this come from those of the primitives, so it is a reference for
// the rule of `model.convolution` as well as for the libraries.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELDECOMPOSECONVOLUTIONSPASS
#include "passes/Passes.h.inc"

namespace {
/// The height or the width of a convolution.
struct Direction {
  Direction(model::Builder &b, ConvolutionOp op, unsigned index,
            const std::string &name);

  Axis input, padded, output, kernel, taps;
  int64_t padding;
  /// Along `taps`: the place in `padded` of each tap of each output.
  Value places;
};

class ConvolutionDecomposer {
public:
  explicit ConvolutionDecomposer(ConvolutionOp op);
  Value build();

private:
  Value gatherWindows();
  Value scatterWindows(Value values);
  Value multiply(ArrayRef<Axis> axes, Value lhs, Value rhs) {
    return DotOp::create(b, op.getType().with(axes), lhs, rhs);
  }

  ConvolutionOp op;
  model::Builder b;
  Direction down, across;
  Axis examples, channels;
  /// The input's windows, the filter and the output, with groups split off.
  Axes windows, filter, output;
};
} // namespace

Direction::Direction(model::Builder &b, ConvolutionOp op, unsigned index,
                     const std::string &name)
    : input(axesOf(op.get(Part::Input))[index + 1].renamed(name)),
      padded(input),
      output(axesOf(op.get(Part::Output))[index + 1].renamed("out_" + name)),
      kernel(axesOf(op.get(Part::Filter))[index + 1].renamed("kernel_" + name)),
      taps(Axis::fixed(b.getContext(), "taps_" + name,
                       output.size * kernel.size)),
      padding(op.getPadding()[index]) {
  padded.size += 2 * padding;
  places =
      b.reshape(b.add(b.scale(b.iota(output), double(op.getStride()[index])),
                      b.scale(b.iota(kernel), double(op.getDilation()[index]))),
                taps);
}

ConvolutionDecomposer::ConvolutionDecomposer(ConvolutionOp op)
    : op(op), b(op), down(b, op, 0, "height"), across(b, op, 1, "width"),
      examples(axesOf(op.get(Part::Input))[0]),
      channels(axesOf(op.get(Part::Input))[3].renamed("channel")) {
  if (!examples.isDynamic())
    examples = examples.renamed("image");
  ArrayRef<Axis> weights = axesOf(op.get(Part::Filter));
  Axis group = Axis::fixed(b.getContext(), "group", op.getGroups());
  Axis in = weights[3].renamed("in");
  Axis out = Axis::fixed(b.getContext(), "out", weights[0].size / group.size);
  windows = {examples,      down.output, down.kernel, across.output,
             across.kernel, group,       in};
  filter = {group, out, down.kernel, across.kernel, in};
  output = {examples, down.output, across.output, group, out};
}

Value ConvolutionDecomposer::gatherWindows() {
  Value x = b.reshape(op.get(Part::Input),
                      {examples, down.input, across.input, channels});
  for (const Direction &each : {down, across})
    x = b.take(b.pad(x, each.input.name, each.padding, each.padded.size),
               each.places, each.input.name);
  return b.reshape(x, windows);
}

Value ConvolutionDecomposer::scatterWindows(Value values) {
  Value x = b.reshape(values, {examples, down.taps, across.taps, channels});
  for (const Direction &each : {across, down}) {
    Value zeros = b.zeros(typeOf(x).replacing(each.taps.name, each.padded));
    x = b.slice(b.scatterAdd(zeros, x, each.places, each.padded.name),
                each.padded.name, each.padding, each.input.size);
  }
  return x;
}

Value ConvolutionDecomposer::build() {
  auto getFilter = [&] { return b.reshape(op.get(Part::Filter), filter); };
  auto getOutput = [&] { return b.reshape(op.get(Part::Output), output); };
  Value result;
  if (op.getComputes() == Part::Input) {
    Value gradient = getOutput();
    result = scatterWindows(multiply(windows, gradient, getFilter()));
  } else if (Value x = gatherWindows(); op.getComputes() == Part::Filter) {
    result = multiply(filter, x, getOutput());
  } else {
    result = multiply(output, x, getFilter());
  }
  result = b.reshape(result, axesOf(op));
  return op.getBase() ? b.add(op.getBase(), result) : result;
}

namespace {
struct ModelDecomposeConvolutionsPass
    : impl::ModelDecomposeConvolutionsPassBase<ModelDecomposeConvolutionsPass> {
  void runOnOperation() override {
    getOperation().walk([](ConvolutionOp op) {
      op.replaceAllUsesWith(ConvolutionDecomposer(op).build());
      op.erase();
    });
  }
};
} // namespace
} // namespace ftc
