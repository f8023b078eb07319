//===- Tracer.cpp - Diagnostics, conversions and variables ----------------===//

#include "frontends/recipe/Tracer.h"

#include "support/Peft.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

Tracer::Tracer(const Program &program, const Settings &settings,
               ModuleOp module)
    : b(module.getLoc(), module.getContext()), program(program),
      settings(settings), module(module) {
  precision = settings.findString("train.precision") == "f64" ? b.getF64Type()
                                                              : b.getF32Type();
  if (settings.getString("data.kind") == "images")
    findings.images.emplace(settings);
}

void Tracer::begin(Block *body, Phase newPhase, const Span &origin) {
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
                : std::format("\n{}: note: called from here", link->place());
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

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

/// The keys that a value is computed from, if it needs nothing else.
static std::vector<std::string> findKeysBehind(Value value,
                                               const Settings &settings) {
  std::vector<std::string> keys;
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t i = 0; i < sources.size(); ++i) {
    Operation *op = sources[i].getDefiningOp();
    if (!op || !axesOf(sources[i]).empty())
      return {};
    if (auto read = dyn_cast<ReadOp>(op)) {
      StringRef key = read.getVariable();
      if (!key.consume_front("setting/") ||
          settings.getKey(key).type == KeyType::StepsOrFraction)
        return {};
      keys.push_back(key.str());
    } else if (op->getNumOperands() == 0 && !isa<ConstantOp>(op)) {
      return {};
    }
    sources.insert_range(op->getOperands());
  }
  return keys;
}

Constant Tracer::toConstant(const Object &object) const {
  if (std::optional<Constant> constant = object.constant())
    return *constant;
  if (!object.tensor())
    refuseAt(object.span, "expected a number or a string, found {}",
             object.describe());
  std::vector<std::string> keys = findKeysBehind(object.tensor(), settings);
  if (!keys.empty())
    throw KeysNeeded{std::move(keys)};
  refuseAt(object.span, "this must be known while compiling, but is {}{}",
           object.describe(),
           typeOf(object.tensor()).getElementType().isInteger(1)
               ? "; where(condition, a, b) chooses at run time"
               : "");
}

bool Tracer::toBool(const Object &object) const {
  if (object.isNone())
    return false;
  Constant constant = toConstant(object);
  if (!constant.as<bool>())
    refuseAt(object.span, "expected true or false, found {}", constant.str());
  return *constant.as<bool>();
}

double Tracer::toNumber(const Object &object) const {
  std::optional<double> number = toConstant(object).number();
  if (!number)
    refuseAt(object.span, "expected a number, found {}", object.describe());
  return *number;
}

int64_t Tracer::toInteger(const Object &object, int64_t least,
                          int64_t most) const {
  std::optional<int64_t> integer = toConstant(object).integer();
  if (!integer || integer < least || integer > most)
    refuseAt(object.span, "expected an integer from {} to {}, found {}", least,
             most, object.describe());
  return *integer;
}

std::string Tracer::toText(const Object &object) const {
  std::optional<std::string> text = toConstant(object).text();
  if (!text)
    refuseAt(object.span, "expected a string, found {}", object.describe());
  return *text;
}

const List &Tracer::toList(const Object &object) const {
  if (!object.as<List>())
    refuseAt(object.span, "expected a list, found {}", object.describe());
  return *object.as<List>();
}

Axis Tracer::toAxis(const Object &object) const {
  if (!object.as<Axis>())
    refuseAt(object.span, "expected an axis, found {}{}", object.describe(),
             object.constant() ? "; declare one with 'dim NAME = SIZE'" : "");
  return *object.as<Axis>();
}

Axes Tracer::toAxes(const Object &object) const {
  if (!object.as<List>())
    return {toAxis(object)};
  Axes axes;
  for (const Object &item : toList(object)) {
    llvm::append_range(axes, toAxes(item));
    for (const Axis &axis : axes)
      if (std::ranges::count(axes, axis.name, &Axis::name) > 1)
        refuseAt(object.span,
                 "the axis '{0}' appears twice; write {0}' for a second axis "
                 "of its size",
                 axis.name.str());
  }
  return axes;
}

Value Tracer::toTensor(const Object &object, Type elementType) {
  if (object.tensor())
    return b.cast(object.tensor(), elementType);
  std::optional<Constant> constant = object.constant();
  if (constant && constant->as<bool>())
    return b.constant(*constant->as<bool>(), elementType);
  if (!constant || !constant->number())
    refuseAt(object.span, "expected a tensor or a number, found {}{}",
             object.describe(),
             object.as<Axis>()    ? "; size(...) counts it"
             : object.as<Layer>() ? "; call it on its input"
                                  : "");
  return b.constant(*constant->number(), elementType);
}

Value Tracer::toTensor(const Object &object) {
  return object.tensor() ? object.tensor() : toTensor(object, b.getF64Type());
}

Value Tracer::toFloats(const Object &object) {
  return toTensor(object, floatTypeFor(object));
}

Value Tracer::conform(const Object &object, NamedTensorType type) {
  Value value = toTensor(object, type.getElementType());
  for (const Axis &axis : axesOf(value))
    if (!llvm::is_contained(type.getAxes(), axis))
      refuseAt(object.span, "expected {}, found {}",
               type.getRank() ? "a tensor " + describe(type.getAxes())
                              : "one number",
               object.describe());
  return b.broadcast(value, type.getAxes());
}

Type Tracer::floatTypeFor(ArrayRef<Object> operands) {
  for (const Object &operand : operands)
    if (Value value = operand.tensor())
      if (typeOf(value).getRank() || typeOf(value).getElementType().isF32())
        return precision;
  return b.getF64Type();
}

static bool runOverDifferentCounts(Value first, Value second) {
  for (const Axis &one : axesOf(first))
    for (const Axis &other : axesOf(second))
      if (one.isDynamic() && other.isDynamic() && one.count != other.count)
        return true;
  return false;
}

void Tracer::checkAxesAgree(ArrayRef<Object> operands, const Span &span) const {
  for (const Object &first : operands)
    for (const Object &second : operands) {
      if (!first.tensor() || !second.tensor())
        continue;
      if (runOverDifferentCounts(first.tensor(), second.tensor()))
        refuseAt(span,
                 "{} and {} don't line up, so each entry of one would meet all "
                 "of the other's; take(x, batch.rows, over tokens) goes from "
                 "tokens to rows, and sum_per_example(x) from rows to examples",
                 first.describe(), second.describe());
      NamedTensorType other = typeOf(second.tensor());
      for (const Axis &axis : axesOf(first.tensor()))
        if (other.has(axis.name) && other.getAxis(axis.name) != axis)
          refuseAt(span, "the axis '{}' has two sizes, in {} and in {}",
                   axis.name.str(), first.describe(), second.describe());
    }
}

//===----------------------------------------------------------------------===//
// Variables
//===----------------------------------------------------------------------===//

VariableOp Tracer::getVariable(Role role, const std::string &name,
                               NamedTensorType type) {
  VariableOp &variable = variables[name];
  if (variable)
    return variable;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(*module.getOps<func::FuncOp>().begin());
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
  std::filesystem::path path;
  try {
    path = findBaseModel(ModelSource(*source)).require("config.json");
  } catch (const InputError &error) {
    settings.reject("model.from", error.what());
  }
  return findings.config.emplace(path);
}

} // namespace ftc::recipe
