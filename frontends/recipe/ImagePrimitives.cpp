//===- ImagePrimitives.cpp - Convolution, resampling, micro-batch sums ----===//

#include "dialects/loss/LossOps.h"
#include "frontends/recipe/Primitives.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

using PixelPair = std::array<int64_t, 2>;

/// One number for both, or [along the height, along the width].
static PixelPair readPair(const Call &call, const std::string &name,
                          int64_t least) {
  constexpr int64_t most = 1 << 15;
  const Object &object = call[name];
  List items = object.as<List>() ? *object.as<List>() : List{object, object};
  if (items.size() != 2)
    call.tracer.refuseAt(object.span,
                         "'{}' is a number or [height, width], not {}", name,
                         object.describe());
  return {call.tracer.toInteger(items[0], least, most),
          call.tracer.toInteger(items[1], least, most)};
}

/// An argument with four axes, of which only `dynamic` leading ones may change.
static Value readFourAxes(const Call &call, const std::string &name,
                          size_t dynamic, std::string_view shape) {
  Value x = call.tracer.toFloats(call[name]);
  if (typeOf(x).getRank() != 4)
    call.tracer.refuseAt(call[name].span, "expected a tensor {}, found {}",
                         shape, call[name].describe());
  call.requireStatic(axesOf(x).drop_front(dynamic), call[name].span);
  return x;
}

/// The size that one side of an image has afterwards.
static int64_t convolveSide(const Call &call, const Axis &side, int64_t reach,
                            int64_t stride, int64_t padding,
                            std::optional<int64_t> outputPadding) {
  if (outputPadding >= stride)
    call.tracer.refuseAt(call["output_padding"].span,
                         "output_padding must be less than the stride");
  int64_t size =
      outputPadding
          ? (side.size - 1) * stride - 2 * padding + reach + *outputPadding
          : llvm::divideFloorSigned(side.size + 2 * padding - reach, stride) +
                1;
  if (size < 1)
    call.tracer.refuseAt(
        call.span, "a filter of {} with a padding of {} leaves nothing of {}",
        reach, padding, describe(side));
  return size;
}

template <bool Transposed>
static Object traceConvolution(const Call &call) {
  Value x = readFourAxes(call, "x", 1, "[examples, height, width, channel]");
  Value weight = readFourAxes(call, "weight", 0,
                              Transposed ? "[in, out / groups, down, across]"
                                         : "[out, in / groups, down, across]");
  ArrayRef<Axis> filter = axesOf(weight);
  int64_t groups = call.tracer.toInteger(call["groups"], 1, INT32_MAX);
  int64_t inputs = filter[1].size * groups, outputs = filter[0].size;
  if (Transposed)
    std::swap(inputs, outputs);
  Axes axes(axesOf(x));
  if (axes[3].size != inputs || filter[0].size % groups != 0)
    call.tracer.refuseAt(call.span,
                         "the filter {} doesn't fit {} with groups = {}",
                         describe(filter), describe(axes[3]), groups);
  axes[3].size = outputs;

  PixelPair stride = readPair(call, "stride", 1), padding;
  PixelPair dilation = readPair(call, "dilation", 1);
  for (unsigned i : {0, 1}) {
    int64_t reach = dilation[i] * (filter[i + 2].size - 1) + 1;
    padding[i] = call["padding"].isNone() ? (reach - 1) / 2
                                          : readPair(call, "padding", 0)[i];
    axes[i + 1].size = convolveSide(
        call, axes[i + 1], reach, stride[i], padding[i],
        Transposed ? std::optional(readPair(call, "output_padding", 0)[i])
                   : std::nullopt);
  }
  weight =
      call.b.broadcast(weight, {filter[0], filter[2], filter[3], filter[1]});
  return {Value(ConvolutionOp::create(
      call.b, typeOf(x).with(axes), Transposed ? Part::Input : Part::Output,
      Transposed ? weight : x, Transposed ? x : weight, Value(), stride,
      padding, dilation))};
}

static Object traceResample(const Call &call) {
  constexpr int64_t most = 1 << 24;
  Tracer &tracer = call.tracer;
  Value x = tracer.toTensor(call["x"]);
  Axis axis = call.axisIn(x, call["axis"]);
  call.requireStatic(axis, call["axis"].span);
  int64_t size = tracer.toInteger(call["size"], 1, most);
  int64_t step = tracer.toInteger(call["step"], 1, most);
  int64_t start = tracer.toInteger(call["start"], -most, most);
  int64_t divisor = tracer.toInteger(call["divisor"], 1, most);
  int64_t common = std::gcd(step, divisor);
  model::Builder::Spacing spacing{
      step / common, llvm::divideFloorSigned(start, common), divisor / common};
  if (size == axis.size && step == divisor && spacing.start == 0)
    return {x};
  return {call.b.resample(x, axis.name, size, spacing)};
}

static Value sumOverMicroBatch(const Call &call, Value x, ArrayRef<Axis> over) {
  call.tracer.requirePass(call.span);
  if (!call.tracer.findings.images)
    call.tracer.refuseAt(call.span,
                         "only images may be summed over a micro-batch; a "
                         "step on text is split in any way");
  if (call.tracer.isTraining())
    call.tracer.findings.images->couplesExamples = true;
  Axes kept = axesMissingFrom(typeOf(x).with(over), typeOf(x));
  return loss::PassSumOp::create(call.b, typeOf(x).with(kept), x);
}

static Object tracePassSum(const Call &call) {
  Value x = call.tracer.toFloats(call["x"]);
  return {sumOverMicroBatch(call, x, call.reducedAxes(x))};
}

static Object tracePassSize(const Call &call) {
  Axes dynamic, fixed;
  for (const Axis &axis : call.tracer.toAxes(call["axes"]))
    (axis.isDynamic() ? dynamic : fixed).push_back(axis);
  Value each = call.b.constant(double(volume(fixed)), call.b.getF64Type());
  Value size =
      sumOverMicroBatch(call, call.b.broadcast(each, dynamic), dynamic);
  std::optional<int64_t> &least = call.tracer.findings.images->leastValues;
  least = std::min(least.value_or(INT64_MAX), volume(fixed));
  return {size};
}

std::vector<Primitive> getImagePrimitives() {
  return {{"convolve",
           "x, weight, stride = 1, padding = none, dilation = 1, groups = 1",
           traceConvolution<false>,
           "The convolution of `[examples, height, width, channel]` with "
           "`[out, in / groups, down, across]`"},
          {"convolve_transposed",
           "x, weight, stride = 1, padding = 0, dilation = 1, groups = 1, "
           "output_padding = 0",
           traceConvolution<true>,
           "The transpose of `convolve`, with a weight "
           "`[in, out / groups, down, across]`"},
          {"resample", "x, size, step = 1, start = 0, divisor = 1, over axis",
           traceResample,
           "The axis with a new size. Entry i is that of x at `(i * step + "
           "start) // divisor`, or at the nearest end"},
          {"pass_sum", "x, over axes = none", tracePassSum,
           "A sum over one micro-batch of images, as BatchNorm takes"},
          {"pass_size", "axes", tracePassSize,
           "The number of terms of a `pass_sum`"}};
}

} // namespace ftc::recipe
