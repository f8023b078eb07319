//===- AxisPrimitives.cpp - Primitives that reduce, reshape and look up ---===//

#include "frontends/recipe/Primitives.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

/// The axes of `x`, with `to` where the first of `from` was.
static Axes substitute(const Call &call, Value x, ArrayRef<Axis> from,
                       ArrayRef<Axis> to) {
  Axes axes;
  for (const Axis &axis : axesOf(x)) {
    if (axis == from.front())
      llvm::append_range(axes, to);
    else if (!llvm::is_contained(from, axis))
      axes.push_back(axis);
  }
  for (const Axis &axis : to)
    if (std::ranges::count(axes, axis.name, &Axis::name) > 1)
      call.tracer.refuseAt(call.span, "{} already has an axis '{}'",
                           Object{x}.describe(), axis.name.str());
  return axes;
}

static const Object &arrowEnd(const Call &call, unsigned end) {
  return call["from"].as<Arrow>()->ends[end];
}

static Object traceSum(const Call &call) {
  Value x = call.tracer.toFloats(call["x"]);
  return {call.b.sum(x, call.reducedAxes(x))};
}

static Object traceMax(const Call &call) {
  Value x = call.tracer.toFloats(call["x"]);
  return {call.b.max(x, call.reducedAxes(x))};
}

static Object traceDot(const Call &call) {
  List operands = {call["x"], call["y"]};
  call.tracer.checkAxesAgree(operands, call.span);
  Type type = call.tracer.floatTypeFor(operands);
  Value x = call.tracer.toTensor(operands[0], type);
  Value y = call.tracer.toTensor(operands[1], type);
  call.axesIn(x, call["axes"]);
  Axes over = call.axesIn(y, call["axes"]);
  Value product = call.b.dot(x, y, over);
  if (over.size() == 1)
    for (auto [input, weight] : {std::pair(x, y), std::pair(y, x)})
      product = call.tracer.adapt(product, input, weight, over[0], call.span);

  Axes axes(axesOf(product));
  for (Axis &axis : axes) {
    StringRef plain = axis.name.getValue();
    if (plain.consume_back("'") &&
        llvm::none_of(axes, [&](Axis other) { return other.name == plain; }))
      axis = axis.renamed(plain);
  }
  return {call.b.reshape(product, axes)};
}

/// `split`, `merge` and `rename` differ only in how many axes are on each side.
static Object traceRegroup(const Call &call) {
  Value x = call.tracer.toTensor(call["x"]);
  Axes from = call.axesIn(x, arrowEnd(call, 0));
  Axes to = call.tracer.toAxes(arrowEnd(call, 1));
  if (from.empty() || to.empty())
    call.tracer.refuseAt(call["from"].span, "expected an axis on each side");
  if (from.size() > 1 || to.size() > 1 || !from[0].isAsLongAs(to[0])) {
    call.requireStatic(from, call["from"].span);
    call.requireStatic(to, call["from"].span);
    auto count = [](ArrayRef<Axis> axes) {
      double elements = 1;
      for (const Axis &axis : axes)
        elements *= static_cast<double>(axis.size);
      return elements;
    };
    if (count(from) != count(to))
      call.tracer.refuseAt(call["from"].span,
                           "{} has {} entries, but {} has {}", describe(from),
                           count(from), describe(to), count(to));
  }
  Value gathered = call.b.broadcast(x, substitute(call, x, from, from));
  return {call.b.reshape(gathered, substitute(call, x, from, to))};
}

template <bool Widens>
static Object traceResize(const Call &call) {
  Value x = call.tracer.toTensor(call["x"]);
  Axis from = call.axisIn(x, arrowEnd(call, 0));
  Axis to = call.tracer.toAxis(arrowEnd(call, 1));
  call.requireStatic({from, to}, call["from"].span);
  const Axis &part = Widens ? from : to, &whole = Widens ? to : from;
  if (part.size > whole.size)
    call.tracer.refuseAt(call["from"].span, "{} doesn't fit in {}",
                         describe(part), describe(whole));
  int64_t start =
      call.tracer.toInteger(call["start"], 0, whole.size - part.size);
  Axes axes = substitute(call, x, from, to);
  return {call.b.reshape(Widens ? call.b.pad(x, from.name, start, to.size)
                                : call.b.slice(x, from.name, start, to.size),
                         axes)};
}

static Object tracePick(const Call &call) {
  Value x = call.tracer.toTensor(call["x"]);
  Axis axis = call.axisIn(x, call["axis"]);
  call.requireStatic(axis, call["axis"].span);
  int64_t index = call.tracer.toInteger(call["index"], 0, axis.size - 1);
  return {call.b.reshape(call.b.slice(x, axis.name, index, 1),
                         substitute(call, x, axis, {}))};
}

static Object traceTake(const Call &call) {
  Value x = call.tracer.toTensor(call["x"]);
  Value indices = call.indices("indices");
  Axis axis = call.axisIn(x, call["axis"]);
  substitute(call, x, axis, axesOf(indices));
  call.tracer.noteLookup(indices, axis);
  return {call.b.take(x, indices, axis.name)};
}

static Object traceScatterAdd(const Call &call) {
  Value x = call.tracer.toFloats(call["x"]);
  Value indices = call.indices("indices");
  Axis from = call.axisIn(x, {axesOf(indices).front(), call["x"].span});
  Axis to = call.tracer.toAxis(call["axis"]);
  call.tracer.noteLookup(indices, to);
  Value base = call.b.zeros(typeOf(x).with(substitute(call, x, from, to)));
  return {call.b.scatterAdd(base, x, indices, to.name)};
}

static Object traceIndex(const Call &call) {
  return {call.b.iota(call.tracer.toAxis(call["axis"]))};
}

std::vector<Primitive> getAxisPrimitives() {
  return {{"sum", "x, over axes = none", traceSum,
           "The sum over some axes, or all"},
          {"max", "x, over axes = none", traceMax,
           "The maximum over some axes, or all"},
          {"dot", "x, y, over axes", traceDot,
           "The sum of `x * y` over the axes, as a matrix product"},
          {"split", "x, from -> to", traceRegroup,
           "The same elements, with one axis as a list of them"},
          {"merge", "x, from -> to", traceRegroup,
           "The same elements, with a list of axes as one"},
          {"rename", "x, from -> to", traceRegroup,
           "The same elements, with an axis renamed"},
          {"slice", "x, from -> to, start = 0", traceResize<false>,
           "The part of an axis that begins at `start`"},
          {"pad", "x, from -> to, start = 0", traceResize<true>,
           "x at `start` of a longer axis, among zeros"},
          {"pick", "x, index, over axis", tracePick, "One entry of the axis"},
          {"take", "x, indices, over axis", traceTake,
           "x at the indices, whose one axis replaces `axis`. An index beyond "
           "either end reads that end"},
          {"scatter_add", "x, indices, axis", traceScatterAdd,
           "The reverse of `take`. Entries with the same index add up"},
          {"index", "axis", traceIndex, "0, 1, 2, ... along the axis"}};
}

} // namespace ftc::recipe
