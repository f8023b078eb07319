//===- Tracer.cpp - Diagnostics, and the variables of a step --------------===//

#include "frontends/recipe/Tracer.h"

#include "formats/hub/StoredModel.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

Tracer::Tracer(const Program &program, const Settings &settings,
               ModuleOp module)
    : b(module.getLoc(), module.getContext()), data(settings.getDataKind()),
      program(program), settings(settings) {
  precision = settings.findString("train.precision") == "f64" ? b.getF64Type()
                                                              : b.getF32Type();
  if (data.findField("images"))
    findings.images.emplace(settings);
  declareFields();
}

void Tracer::begin(Block *body, Phase newPhase, const Span &origin) {
  if (!firstFunction)
    firstFunction = body->getParentOp();
  phase = newPhase;
  nextSite = 0;
  declaredSlots.clear();
  reports.clear();
  repetition.reset();
  frames.assign(1, {.site = origin});
  b.setInsertionPointToEnd(body);
  b.setLoc(locate(origin));
}

Object Tracer::invokeLibrary(std::string_view name, Map arguments,
                             const Span &site, const std::string &path) {
  const Definition *definition =
      program.find(name, {Definition::Kind::Function, Definition::Kind::Layer},
                   /*fromLibrary=*/true);
  if (!definition)
    fail("the standard library has no {}", name);
  return invoke(*definition, std::move(arguments), path, site);
}

static bool isUsers(const Span &span) {
  return span.source && !span.source->isLibrary;
}

void Tracer::raise(const Span &span, const std::string &message) const {
  // From the fault outwards.
  std::vector<Span> chain;
  auto extend = [&](const Span &link) {
    auto isOnItsLine = [&](const Span &other) {
      return other.source == link.source && other.line() == link.line();
    };
    if (link.source && !link.source->name.empty() &&
        llvm::none_of(chain, isOnItsLine))
      chain.push_back(link);
  };
  extend(span);
  for (const Frame &caller : llvm::reverse(frames)) {
    extend(caller.site);
    // Whatever called the recipe's model is not to blame for it.
    if (caller.definition &&
        caller.definition->kind == Definition::Kind::Model &&
        caller.definition->name == settings.getString("model.kind"))
      break;
  }

  auto blamed = llvm::find_if(chain, isUsers);
  if (blamed == chain.end())
    blamed = chain.begin();
  std::string text = blamed->render("error", message);
  for (auto link = chain.begin(); link != blamed; ++link)
    text += link == chain.begin()
                ? "\n" + link->render("note", "found in the library, here")
                : fmt::format("\n{}: note: called from here", link->place());
  for (auto link = blamed + 1; link != chain.end(); ++link)
    if (isUsers(*link))
      text += "\n" + link->render("note", "called from here");
  throw InputError(text);
}

Location Tracer::locate(const Span &span) {
  auto place = [&](const Span &at) {
    std::pair key(at.source.get(), at.begin);
    if (!locations.contains(key))
      locations.emplace(key,
                        FileLineColLoc::get(b.getStringAttr(at.source->name),
                                            at.line(), at.column()));
    return locations.at(key);
  };
  if (!isUsers(span))
    for (const Frame &caller : llvm::reverse(frames))
      if (isUsers(caller.site))
        return CallSiteLoc::get(place(span), place(caller.site));
  return place(span);
}

VariableOp Tracer::getVariable(Role role, const std::string &name,
                               NamedTensorType type) {
  VariableOp &variable = variables[name];
  if (variable)
    return variable;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(firstFunction);
  return variable = VariableOp::create(b, role, name, type);
}

VariableOp Tracer::getScalar(Role role, const std::string &name) {
  return getVariable(role, name, NamedTensorType::get({}, b.getF64Type()));
}

void Tracer::requirePass(const Span &span) const {
  if (phase == Phase::Update)
    refuseAt(span, "an optimizer or a schedule sees no data");
}

huggingface::Config &Tracer::getConfig(const Span &span) {
  if (findings.config)
    return *findings.config;
  std::optional<std::string> source = settings.findString("model.from");
  if (!source)
    refuseAt(span, "this model is built from a config.json; set 'from' to a "
                   "folder or a hub id");
  try {
    findBaseModel(ModelSource(*source)).require("config.json");
  } catch (const InputError &error) {
    settings.reject("model.from", error.what());
  }
  bool isPretrained = settings.getString("model.init") != "random";
  StoredConfig stored(ModelSource(*source), isPretrained);
  findings.untiesHead = stored.untiesHead;
  if (isPretrained)
    findings.startingAdapter = PeftConfig::find(ModelSource(*source));
  return findings.config.emplace(stored.path, stored.json);
}

} // namespace ftc::recipe
