//===- Limits.cpp - Bounds on what tracing a recipe may cost --------------===//

#include "frontends/recipe/Tracer.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

// docs/limits.md states these.
constexpr unsigned mostCallDepth = 400, mostValueDepth = 200;
constexpr int64_t mostWork = 2'000'000;
constexpr size_t mostHeldBytes = 128 << 20, mostMadeBytes = size_t(8) << 30;
constexpr size_t mostAxes = 32, mostParameters = 100'000, longestName = 1000;
constexpr double mostElements = 0x1p40;

void Tracer::countWork(const Span &span) {
  if (depth > mostCallDepth)
    refuseAt(span, "calls nest too deeply; does a definition call itself "
                   "without end?");
  if (++work > mostWork)
    refuseAt(span, "the loops and calls here unroll into too much code");
  if (Tally::heldBytes > mostHeldBytes)
    refuseAt(span,
             "the lists, maps and strings here take more than {} MiB; make "
             "them smaller",
             mostHeldBytes >> 20);
  if (Tally::madeBytes - madeBytesAtStart > mostMadeBytes)
    refuseAt(span,
             "the loops and calls here copy more than {} GiB of lists, maps "
             "and strings; use smaller ones in them",
             mostMadeBytes >> 30);
}

void Tracer::checkRank(ArrayRef<Axis> axes, const Span &span) const {
  if (axes.size() > mostAxes)
    refuseAt(span, "a tensor has at most {} axes; merge some", mostAxes);
}

void Tracer::checkTensorSize(ArrayRef<Axis> axes, const Span &span) const {
  checkRank(axes, span);
  double elements = 1;
  for (const Axis &axis : axes)
    elements *= axis.isDynamic() ? 1 : double(axis.size);
  if (elements > mostElements)
    refuseAt(span, "{} is too large to store", describe(axes));
}

void Tracer::checkSize(const Object &object) const {
  if (object.tally.depth > mostValueDepth)
    refuseAt(object.span, "lists and maps nest at most {} deep",
             mostValueDepth);
  if (object.tensor())
    checkTensorSize(axesOf(object.tensor()), object.span);
  if (const auto *axis = object.as<Axis>())
    checkNameLength(axis->name, object.span);
}

void Tracer::checkNameLength(StringRef name, const Span &span) const {
  if (name.size() > longestName)
    refuseAt(span, "the name '{}...' has more than {} bytes; shorten it",
             name.take_front(40).str(), longestName);
}

void Tracer::addParameter(VariableOp parameter, const Span &span) {
  if (parameters.size() == mostParameters)
    refuseAt(span,
             "a model has at most {} tensors of parameters; use fewer layers",
             mostParameters);
  parameters.push_back(parameter);
}

} // namespace ftc::recipe
