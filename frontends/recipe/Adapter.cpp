//===- Adapter.cpp - Adds an adapter to the layers that it targets --------===//
//
// It is added to the product with the layer's weight, whatever else the layer
// does. So merging it into that weight gives the same model.
//
//===----------------------------------------------------------------------===//

#include "frontends/recipe/Tracer.h"

#include "support/Glob.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

bool Tracer::isTarget(const std::string &path) {
  if (!settings.hasValue("adapter.targets"))
    return repetition.has_value();
  bool matches = false;
  for (const std::string &pattern : settings.getStrings("adapter.targets"))
    if (matchesGlob(pattern, path) || matchesGlob("*." + pattern, path)) {
      findings.targetsMatched.insert(pattern);
      matches = true;
    }
  return matches;
}

Value Tracer::adapt(Value product, Value x, Value weight, const Axis &in,
                    const Span &span) {
  std::string path = frame().path;
  auto read = weight.getDefiningOp<ReadOp>();
  if (!hasAdapter(settings) || !read ||
      read.getVariable() != path + ".weight" || axesOf(weight).size() != 2 ||
      path.ends_with(".lora_A") || path.ends_with(".lora_B") || !isTarget(path))
    return product;

  bool isTransposed = axesOf(weight)[0] == in;
  Axis out = axesOf(weight)[isTransposed];
  findings.adaptedLayers[path] = isTransposed;
  Map arguments{{"x", {x}}, {"in", {Arrow{{{in}, {out}}}}}};
  for (std::string key : {"rank", "alpha", "dropout"})
    arguments[key] = Object::from(settings.get("adapter." + key));
  Value term = invokeLibrary("lora", arguments, span, path).tensor();
  // The library's own product may have dropped a prime.
  Axes axes(axesOf(term));
  axes.back() = out;
  return b.add(product, b.reshape(term, axes));
}

} // namespace ftc::recipe
