//===- Terms.cpp - A weighted sum of losses -------------------------------===//

#include "frontends/recipe/Tracer.h"
#include "support/Suggest.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

/// Removes an entry from a term's options.
static std::optional<Object> takeOption(Map &options, const std::string &name) {
  auto entry = options.extract(name);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

static void checkOptions(const Tracer &tracer, const Definition &loss,
                         const Map &options, const Span &span) {
  std::vector<std::string> keys = {"weight"};
  for (const Argument &argument : loss.arguments) {
    if (isSupplied(loss.kind, argument.name))
      continue;
    keys.push_back(argument.name);
    if (!argument.fallback && !options.contains(argument.name))
      tracer.refuseAt(span, "the term '{}' must set '{}'", loss.name,
                      argument.name);
  }
  for (const std::string &name : llvm::make_first_range(options))
    if (!llvm::is_contained(keys, name))
      tracer.refuseAt(span, "the term '{}' has no key '{}'; it has {}",
                      loss.name, name, quotedList(keys));
}

Object Tracer::addTerms(const Object &network, const Object &terms) {
  if (!terms.as<Map>() || terms.as<Map>()->empty())
    refuseAt(terms.span,
             "expected terms such as {{ dice = 1, focal = {{ weight = 2 }} }}");
  // Running the model for each term would also move its statistics each time.
  llvm::SaveAndRestore sharing(sharedResult, std::optional(Object::none()));
  auto scalar = NamedTensorType::get({}, b.getF64Type());
  Value total = b.constant(0, b.getF64Type());
  for (const auto &[name, term] : *terms.as<Map>()) {
    Map options = term.as<Map>() ? *term.as<Map>() : Map{{"weight", term}};
    std::optional<Object> kind = takeOption(options, "kind");
    std::optional<Object> weight = takeOption(options, "weight");
    std::string wanted = kind ? toText(*kind) : name;
    const Definition *loss = program.find(wanted, {Definition::Kind::Loss});
    if (!loss)
      refuseAt(terms.span, "unknown loss '{}' among the terms{}", wanted,
               didYouMean(wanted, program.namesOf({Definition::Kind::Loss})));
    checkOptions(*this, *loss, options, terms.span);

    options.insert({{"model", network}, {"batch", {Batch{}}}});
    Value value =
        conform(invoke(*loss, std::move(options), "", terms.span), scalar);
    report(name + "_loss", value, terms.span);
    total = b.add(total, b.scale(value, weight ? toNumber(*weight) : 1));
  }
  return {total};
}

} // namespace ftc::recipe
