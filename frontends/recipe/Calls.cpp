//===- Calls.cpp - Calls definitions, layers and primitives ---------------===//

#include "frontends/recipe/Primitives.h"
#include "support/Suggest.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

using DefinitionKind = Definition::Kind;

const Definition *Tracer::findCallee(const Expr &name) {
  using enum Definition::Kind;
  bool fromLibrary = name.span.source->isLibrary;
  // A loss may build on another loss, and so on. The loss `sum` hides nothing.
  DefinitionKind own = frame().definition->kind;
  if (own > Model && !findPrimitive(name.text))
    if (const Definition *peer = program.find(name.text, {own}, fromLibrary))
      return peer;
  return program.find(name.text, {Function, Layer, Model}, fromLibrary);
}

static std::string spell(const Argument &argument) {
  if (argument.form == Argument::Form::Over)
    return "over AXIS";
  return argument.target.empty() ? argument.name
                                 : argument.name + " -> " + argument.target;
}

static bool isInput(const Argument &argument) {
  return argument.shape || argument.name == "batch";
}

Map Tracer::bindArguments(const Signature &signature, const Expr &call,
                          Map given, bool skipInputs) {
  std::string_view callee = call.operands.front().span.text();
  std::vector<std::string> names;
  for (const Argument &argument : signature)
    names.push_back(argument.name);

  for (const Expr &expr : llvm::drop_begin(call.operands)) {
    bool isNamed = expr.kind == Expr::Kind::Named;
    bool isOver = expr.kind == Expr::Kind::Over;
    auto argument = llvm::find_if(signature, [&](const Argument &candidate) {
      if (isNamed)
        return candidate.name == expr.text;
      return isOver == (candidate.form == Argument::Form::Over) &&
             !given.contains(candidate.name) &&
             !(skipInputs && isInput(candidate));
    });
    if (argument == signature.end()) {
      if (isNamed)
        refuseAt(expr.span, "'{}' has no argument '{}'{}", callee, expr.text,
                 didYouMean(expr.text, names));
      if (isOver)
        refuseAt(expr.span, "'{}' takes no 'over' here", callee);
      bool wantsOver =
          std::ranges::count(signature, Argument::Form::Over, &Argument::form);
      refuseAt(expr.span, "too many arguments for '{}'{}", callee,
               wantsOver ? "; write 'over' before an axis" : "");
    }
    if (given.contains(argument->name))
      refuseAt(expr.span, "'{}' is given twice", argument->name);
    given[argument->name] = evaluate(isNamed ? expr.operands.front() : expr);
  }

  for (const Argument &argument : signature) {
    auto found = given.find(argument.name);
    if (found == given.end()) {
      if (!argument.fallback && !skipInputs)
        refuseAt(call.span, "'{}' needs its argument '{}'", callee,
                 spell(argument));
    } else if (argument.form == Argument::Form::Arrow &&
               !found->second.as<Arrow>()) {
      refuseAt(found->second.span, "expected '{}', found {}", spell(argument),
               found->second.describe());
    }
  }
  return given;
}

Object Tracer::evaluateCall(const Expr &call) {
  const Expr &callee = call.operands.front();
  auto local = frame().locals.find(callee.text);
  bool isLayer = local != frame().locals.end() && local->second.as<Layer>();
  if (callee.kind != Expr::Kind::Name || isLayer) {
    Object object = evaluate(callee);
    if (!object.as<Layer>() || !object.as<Layer>()->definition)
      refuseAt(callee.span, "{} can't be called here", object.describe());
    return callLayer(*object.as<Layer>(), call);
  }

  if (const Definition *definition = findCallee(callee)) {
    if (definition->kind == DefinitionKind::Layer)
      refuseAt(callee.span,
               "a layer needs a name for its parameters; declare it first: "
               "use NAME: {}(...)",
               callee.text);
    return invoke(*definition, bindArguments(definition->arguments, call, {}),
                  frame().path, call.span);
  }
  if (const Primitive *primitive = findPrimitive(callee.text)) {
    Object result = primitive->run(
        *this, bindArguments(primitive->signature, call, {}), call.span);
    if (callee.text == "take")
      result.value = adaptLookup(result.tensor(), call.span);
    return result;
  }

  if (local != frame().locals.end())
    refuseAt(callee.span, "{} can't be called",
             local->second.as<List>() ? "a list" : local->second.describe());
  if (callee.text == "env")
    refuseAt(callee.span, "env belongs in a section; add an argument to this "
                          "definition and set it there");
  std::vector<std::string> names = getPrimitiveNames();
  llvm::append_range(names, program.namesOf({DefinitionKind::Function}));
  llvm::append_range(names, frame().members);
  refuseAt(callee.span, "unknown function '{}'{}", callee.text,
           didYouMean(callee.text, names));
}

Object Tracer::callLayer(const Layer &layer, const Expr &call) {
  requirePass(call.span);
  Signature signature = layer.definition->arguments;
  // A model sees the batch whether or not it lists it.
  if (layer.definition->kind == DefinitionKind::Model &&
      llvm::none_of(signature, isInput))
    signature.insert(signature.begin(), {.name = "batch"});
  Map arguments = bindArguments(signature, call, layer.arguments);
  if (layer.isRepeated && !repetition)
    return callRepeated(layer, std::move(arguments), call.span);

  bool isChosen = layer.chosenAt.source != nullptr;
  bool isShared = isChosen && sharedResult;
  Object result =
      isShared && !sharedResult->isNone()
          ? *sharedResult
          : invoke(*layer.definition, std::move(arguments), layer.path,
                   isChosen ? layer.chosenAt : call.span);
  nameResult(result, layer.path);
  if (isShared)
    sharedResult = result;
  if (isChosen && findings.images)
    acceptLogits(result);
  // A loss sees the axes of its model's result.
  if (isChosen && result.tensor())
    for (const Axis &axis : axesOf(result.tensor()))
      frame().dims.emplace(axis.name.str(), axis);
  return result;
}

/// Finds the tensors in an object, which may be nested in lists and maps.
static void collectTensors(Object &object, SmallVectorImpl<Value *> &tensors) {
  auto visitMap = [&](Map &map) {
    for (Object &item : llvm::make_second_range(map))
      collectTensors(item, tensors);
  };
  if (auto *tensor = std::get_if<Value>(&object.value))
    tensors.push_back(tensor);
  else if (auto *map = std::get_if<Map>(&object.value))
    visitMap(*map);
  else if (auto *layer = std::get_if<Layer>(&object.value))
    visitMap(layer->arguments);
  else if (auto *list = std::get_if<List>(&object.value))
    for (Object &item : *list)
      collectTensors(item, tensors);
}

Object Tracer::callRepeated(const Layer &layer, Map arguments,
                            const Span &site) {
  // The op's result types are known only afterwards, so a region stands in. It
  // drops its ops' uses if tracing is refused halfway.
  Region region;
  Block *outside = b.getBlock();
  repetition = {outside, nextSite++};
  llvm::SaveAndRestore<int64_t> siteInside(nextSite, 0);
  b.setInsertionPointToEnd(&region.emplaceBlock());
  Object result =
      invoke(*layer.definition, std::move(arguments), layer.path, site);
  repetition.reset();

  SmallVector<Value *> tensors;
  collectTensors(result, tensors);
  if (tensors.empty())
    refuseAt(site, "a repeated layer must return a tensor, not {}",
             result.describe());
  for (Value &value : llvm::make_second_range(passWrites))
    if (value.getParentBlock() == b.getBlock())
      tensors.push_back(&value);
  SmallVector<Value> yielded(llvm::make_pointee_range(tensors));
  YieldOp::create(b, yielded);
  b.setInsertionPointToEnd(outside);
  auto block = BlockOp::create(b, ValueRange(yielded).getTypes(),
                               layer.definition->name);
  block.getRegion().takeBody(region);
  for (auto [tensor, value] : llvm::zip(tensors, block.getResults()))
    *tensor = value;
  return result;
}

void Tracer::matchShape(const Argument &argument, const Object &object) {
  auto mismatch = [&](const std::string &reason) {
    refuseAt(object.span, "'{}' takes {}: {}, but is given {}{}",
             frame().definition->name, argument.name,
             argument.shape->span.text(), object.describe(), reason);
  };
  if (!object.tensor())
    mismatch("");

  // Names that are bound, or that the tensor has, match wherever they stand.
  Axes left(axesOf(object.tensor()));
  SmallVector<const Expr *> unbound;
  std::optional<size_t> gap;
  for (const Expr &item : argument.shape->operands) {
    if (item.kind == Expr::Kind::Ellipsis && !gap) {
      gap = unbound.size();
      continue;
    }
    if (item.kind != Expr::Kind::Name)
      refuseAt(item.span, "expected the name of an axis");
    bool isBound = frame().locals.contains(item.text) || isDataAxis(item.text);
    auto *match = isBound ? llvm::find(left, toAxis(evaluate(item)))
                          : llvm::find_if(left, [&](const Axis &axis) {
                              return axis.name == item.text;
                            });
    if (match != left.end()) {
      frame().locals[item.text] = {*match};
      left.erase(match);
    } else if (isBound) {
      mismatch(", which lacks the axis " + evaluate(item).describe());
    } else {
      unbound.push_back(&item);
    }
  }

  if (gap ? left.size() < unbound.size() : left.size() != unbound.size())
    mismatch("");
  for (auto [i, item] : llvm::enumerate(unbound)) {
    size_t skipped = gap && i >= *gap ? left.size() - unbound.size() : 0;
    frame().locals[item->text] = {left[i + skipped]};
  }
}

void Tracer::acceptArgument(const Argument &argument) {
  Map &locals = frame().locals;
  if (!locals.contains(argument.name))
    locals[argument.name] = argument.accepts.type == KeyType::Word
                                ? Object{evaluateConstant(*argument.fallback)}
                                : evaluate(*argument.fallback);
  Object object = locals[argument.name];
  if (const auto *arrow = object.as<Arrow>();
      arrow && argument.form == Argument::Form::Arrow) {
    locals[argument.name] = arrow->ends[0];
    locals[argument.target] = arrow->ends[1];
  } else if (std::optional<Constant> constant = object.constant()) {
    if (auto problem = argument.accepts.findProblem(*constant))
      refuseAt(object.span, "'{}' {}", argument.name, *problem);
  }
}

Object Tracer::invoke(const Definition &definition, Map arguments,
                      const std::string &path, const Span &site) {
  findings.definitionsUsed.insert(&definition);
  frames.push_back({&definition, path, site, std::move(arguments)});
  // Shapes come between the two, as they check the axes given and bind those
  // that a default may use.
  auto isGiven = [&](const Argument &argument) {
    return frame().locals.contains(argument.name);
  };
  SmallVector<const Argument *> defaulted;
  for (const Argument &argument : definition.arguments)
    isGiven(argument) ? acceptArgument(argument)
                      : defaulted.push_back(&argument);
  for (const Argument &argument : definition.arguments)
    if (argument.shape && isGiven(argument))
      matchShape(argument, frame().locals[argument.name]);
  for (const Argument *argument : defaulted)
    acceptArgument(*argument);

  std::optional<Object> result = execute(definition.body);
  if (!result)
    refuseAt(definition.span, "'{}' ends without a 'return'", definition.name);
  if (definition.kind == DefinitionKind::Optimizer)
    for (Slot &slot : declaredSlots)
      if (frame().members.contains(slot.name))
        slot.after = conform(frame().locals[slot.name], typeOf(slot.before));
  keepLayerState();
  frames.pop_back();
  return *result;
}

} // namespace ftc::recipe
