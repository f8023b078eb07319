//===- Batch.cpp - What a definition sees of a micro-batch's data ---------===//

#include "frontends/recipe/Tracer.h"

#include "support/Suggest.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

namespace {
struct BatchField {
  StringRef name, axis;
  bool isFloat = false, needsPairs = false;
};
} // namespace

static constexpr BatchField textFields[] = {
    {"ids", "tokens"},
    {"positions", "tokens"},
    {"seeds", "tokens"},
    {"rows", "rows"},
    {"targets", "rows"},
    {"examples", "rows"},
    {"weights", "rows", /*isFloat=*/true},
    {"reference", "rows", /*isFloat=*/true},
    {"rejected", "rows", /*isFloat=*/true, /*needsPairs=*/true},
    {"chosen_rows", "", /*isFloat=*/true, /*needsPairs=*/true}};

Value Tracer::readInput(const std::string &name, const Axis &axis,
                        Type elementType) {
  return b.read(getVariable(Role::Input, "batch/" + name,
                            NamedTensorType::get({axis}, elementType)));
}

Value Tracer::readBatch(const std::string &name, const Span &span) {
  requirePass(span);
  if (findings.images)
    return readImageBatch(name, span);
  if (name == "images" || name == "labels")
    refuseAt(span, "batch.{} needs images and masks; use 'data images'", name);
  const auto *field = std::ranges::find(textFields, name, &BatchField::name);
  if (field == std::end(textFields)) {
    std::vector<std::string> names;
    for (const BatchField &other : textFields)
      if (!other.needsPairs || hasPairs(settings))
        names.push_back(other.name.str());
    refuseAt(span, "the batch has no '{}'; it has {}", name, quotedList(names));
  }
  if (field->needsPairs && !hasPairs(settings))
    refuseAt(span, "batch.{} needs pairs of answers; use 'data preference'",
             name);
  if (field->axis.empty())
    return b.read(getScalar(Role::Input, "total/" + name));
  return readInput(name, Axis::dynamic(b.getContext(), field->axis),
                   field->isFloat ? precision : b.getI32Type());
}

Value Tracer::readPlaces() {
  if (!hasPairs(settings) && phase != Phase::Generation)
    return {};
  return readInput("places", Axis::dynamic(b.getContext(), "tokens"),
                   b.getI32Type());
}

Value Tracer::placeKeys(Value keys) {
  Axis placed = Axis::dynamic(b.getContext(), "keys").renamed("key_tokens");
  if (phase != Phase::Generation)
    return b.take(keys, readInput("keys", placed, b.getI32Type()), "tokens");
  // The runtime clears the cache, and then uses each place once.
  VariableOp cache =
      getVariable(Role::Scratch, std::format("cache/{}", nextCache++),
                  typeOf(keys).replacing("tokens", placed));
  Value filled = b.scatterAdd(b.read(cache), keys, readPlaces(), placed.name);
  b.write(cache, filled);
  return filled;
}

void Tracer::noteLookup(Value indices, const Axis &axis) {
  auto read = indices.getDefiningOp<ReadOp>();
  if (!read || axis.isDynamic())
    return;
  StringRef input = read.getVariable();
  input.consume_front("batch/");
  if (input == "targets")
    input = "ids";
  if (input != "ids" && input != "positions")
    return;
  auto limit = findings.limits.emplace(input, axis.size).first;
  limit->second = std::min(limit->second, axis.size);
}

Value Tracer::drawSeeds(const Span &span) {
  auto derive = [&](Value seeds, int64_t site) {
    return b.hash(seeds, b.constant(static_cast<double>(site), seeds));
  };
  if (!repetition)
    return derive(readBatch("seeds", span), nextSite++);
  // What tells the instances apart stays outside, so their bodies are equal.
  if (!repetition->seeds) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(repetition->outside);
    repetition->seeds = derive(readBatch("seeds", span), repetition->site);
  }
  return derive(repetition->seeds, nextSite++);
}

} // namespace ftc::recipe
