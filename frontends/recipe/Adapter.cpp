//===- Adapter.cpp - Adds an adapter to the layers that it targets --------===//
//
// It is added to the product with the layer's weight, whatever else the layer
// does. So merging it into that weight gives the same model.
//
//===----------------------------------------------------------------------===//

#include "frontends/recipe/Tracer.h"

#include "frontends/recipe/Freezing.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

bool Tracer::isTarget(const std::string &path) {
  if (!settings.hasValue("adapter.targets"))
    return repetition.has_value();
  bool matches = false;
  for (const std::string &pattern : settings.getStrings("adapter.targets"))
    if (namesLayer(pattern, path)) {
      findings.targetsMatched.insert(pattern);
      matches = true;
    }
  return matches;
}

bool Tracer::isTrainedWhole(const std::string &layer) const {
  std::vector<std::string> patterns =
      settings.getStrings("adapter.train_whole");
  if (findings.startingAdapter)
    llvm::append_range(patterns, findings.startingAdapter->wholeLayers);
  return llvm::any_of(patterns, [&](const std::string &pattern) {
    return liesInLayer(pattern, layer);
  });
}

/// Only the trainer sees the data, so it is left room for the rows of a few
/// tokens.
int64_t Tracer::countTokenSlots() const {
  std::optional<int64_t> asked = settings.findInteger("adapter.token_rows");
  // PEFT goes by the base's config, and would give both tables the same rows.
  if (asked > 0 && findings.untiesHead)
    settings.reject("adapter.token_rows",
                    "PEFT can't load such rows for a head that config.json "
                    "ties and the weights don't; list the embedding and the "
                    "head in adapter.train_whole");
  bool isNeedless =
      findings.untiesHead || settings.getString("model.init") == "random";
  size_t slots = isNeedless ? 0 : 32;
  if (findings.startingAdapter)
    for (const auto &[layer, tokens] : findings.startingAdapter->tokens)
      slots += tokens.size();
  return asked.value_or(slots);
}

Value Tracer::addTokenRows(Value result, std::string_view definition,
                           Map arguments, const std::string &layer,
                           const Span &span) {
  int64_t slots = countTokenSlots();
  if (slots == 0 || isTrainedWhole(layer))
    return result;
  findings.tokenLayers.insert(layer);
  arguments["count"] = {Constant{slots}};
  size_t used = findings.definitionsUsed.size();
  Value term = invokeLibrary(definition, arguments, span, layer).tensor();
  // A run that trains no row is the same run with these definitions as without.
  while (findings.definitionsUsed.size() > used)
    findings.definitionsUsed.pop_back();
  return b.add(result, term);
}

/// The layer that has `matrix` as its `weight`, unless that is an adapter's.
static std::optional<std::string> findOwner(Value matrix) {
  auto read = matrix.getDefiningOp<ReadOp>();
  if (!read || axesOf(matrix).size() != 2 ||
      !read.getVariable().ends_with(".weight") ||
      isAdapterTensor(read.getVariable()))
    return std::nullopt;
  return getLayer(read.getVariable().str());
}

Value Tracer::adaptLookup(Value found, const Span &span) {
  auto take = found.getDefiningOp<TakeOp>();
  if (!hasAdapter(settings) || !take || repetition)
    return found;
  Value table = take.getX(), ids = take.getIndices();
  std::optional<std::string> layer = findOwner(table);
  if (!layer || !areTokenIds(ids) || axesOf(table)[0].name != take.getAxis())
    return found;
  return addTokenRows(found, "token_rows_lookup",
                      {{"ids", {ids}}, {"table", {table}}}, *layer, span);
}

Value Tracer::adapt(Value product, Value x, Value weight, const Axis &in,
                    const Span &span) {
  std::string path = frame().path;
  std::optional<std::string> layer = findOwner(weight);
  if (!hasAdapter(settings) || !layer)
    return product;
  if (layer != path || !isTarget(path) || isTrainedWhole(path)) {
    bool isHead =
        axesOf(weight)[1] == in &&
        (findings.tokenLayers.contains(*layer) ||
         (layer == path && !repetition && axesOf(weight)[0].name == "vocab"));
    return isHead
               ? addTokenRows(product, "token_rows_product",
                              {{"x", {x}}, {"table", {weight}}}, *layer, span)
               : product;
  }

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
