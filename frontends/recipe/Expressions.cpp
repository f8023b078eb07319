//===- Expressions.cpp - Evaluates expressions ----------------------------===//

#include "frontends/recipe/Primitives.h"
#include "support/Suggest.h"

#include "llvm/Support/SaveAndRestore.h"

#include <numbers>
#include <ranges>

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

Object Tracer::evaluate(const Expr &expr) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  countWork(expr.span);
  Location outer = b.getLoc();
  if (!expr.operands.empty())
    b.setLoc(locate(expr.span));
  Object result = evaluateKind(expr);
  b.setLoc(outer);
  result.span = expr.span;
  checkSize(result);
  return result;
}

List Tracer::evaluateAll(ArrayRef<Expr> exprs) {
  List objects;
  for (const Expr &expr : exprs)
    objects.push_back(evaluate(expr));
  return objects;
}

Object Tracer::evaluateKind(const Expr &expr) {
  switch (expr.kind) {
  case Expr::Kind::Number:
  case Expr::Kind::String:
    return {evaluateConstant(expr)};
  case Expr::Kind::Name:
    return evaluateName(expr);
  case Expr::Kind::Operator:
    return evaluateOperator(expr);
  case Expr::Kind::Conditional:
    return evaluate(expr.operands[toBool(evaluate(expr.operands[0])) ? 1 : 2]);
  case Expr::Kind::Call:
    return evaluateCall(expr);
  case Expr::Kind::Member:
    return evaluateMember(expr);
  case Expr::Kind::Index:
    return evaluateIndex(expr);
  case Expr::Kind::List:
    return {evaluateAll(expr.operands)};
  case Expr::Kind::Over:
    return Object::from(toAxes({evaluateAll(expr.operands), expr.span}));
  case Expr::Kind::Arrow:
    return {Arrow{evaluateAll(expr.operands)}};
  case Expr::Kind::Named:
    return evaluate(expr.operands.front());
  case Expr::Kind::Map: {
    Map map;
    for (const Expr &entry : expr.operands)
      map[entry.text] = evaluate(entry.operands.front());
    return {std::move(map)};
  }
  case Expr::Kind::Ellipsis:
    break;
  }
  refuseAt(expr.span, "'...' belongs in the shape of an argument");
}

std::optional<Object> Tracer::lookUp(std::string_view name, const Span &span) {
  if (auto local = frame().locals.find(name); local != frame().locals.end()) {
    findings.namesRead.emplace(frame().definition, name);
    return local->second;
  }
  for (const Frame &outer : llvm::reverse(frames))
    if (auto dim = outer.dims.find(name); dim != outer.dims.end())
      return Object{dim->second};

  if (name == "batch")
    return Object{Batch{}};
  if (isDataAxis(name)) {
    requirePass(span);
    if (!data.findAxis(name))
      refuseAt(span, "a batch of {} has no {}", data.name, name);
    return Object{Axis::dynamic(b.getContext(), name)};
  }
  static const std::map<std::string_view, Constant> constants = {
      {"true", {true}},          {"false", {false}}, {"none", {Word{"none"}}},
      {"inf", {HUGE_VAL}},       {"zeros", {0.0}},   {"ones", {1.0}},
      {"pi", {std::numbers::pi}}};
  if (auto constant = constants.find(name); constant != constants.end())
    return Object{constant->second};
  if (name == "training")
    return Object{Constant{isTraining()}};
  return std::nullopt;
}

Object Tracer::evaluateName(const Expr &expr) {
  std::string_view name = expr.text;
  std::string_view plain = name.substr(0, name.find('\''));
  if (std::optional<Object> object = lookUp(name, expr.span))
    return *object;
  if (std::optional<Object> object = lookUp(plain, expr.span)) {
    object->span = expr.span;
    Axis axis = toAxis(*object);
    return {axis.renamed(axis.name.getValue() + name.substr(plain.size()))};
  }

  std::vector<std::string> names = {"batch", "tokens", "rows",  "examples",
                                    "true",  "false",  "zeros", "ones"};
  llvm::append_range(names, std::views::keys(frame().locals));
  for (const Frame &outer : frames)
    llvm::append_range(names, std::views::keys(outer.dims));
  std::string hint = didYouMean(plain, names);
  if (findCallee(expr) || findPrimitive(name))
    hint =
        fmt::format("; '{}' is a definition, which can only be called", name);
  else if (hint.empty())
    hint = fmt::format("; if it is an axis, declare it: dim {} = SIZE", plain);
  refuseAt(expr.span, "unknown name '{}'{}", plain, hint);
}

Object Tracer::evaluateLogic(const Expr &expr) {
  Object left = evaluate(expr.operands[0]);
  if (left.tensor() && typeOf(left.tensor()).getElementType().isInteger(1))
    return applyTensorOperator(*this, expr, {left, evaluate(expr.operands[1])});
  if (expr.text == "and")
    return toBool(left) ? evaluate(expr.operands[1]) : left;
  bool isFalse = left.constant() && left.constant()->equals({false});
  return isFalse || left.isNone() ? evaluate(expr.operands[1]) : left;
}

/// `list + list` joins, and `map + map` lets the right side's entries win.
static std::optional<Object> joinContainers(const Object &left,
                                            const Object &right) {
  if (left.as<List>() && right.as<List>()) {
    List joined = *left.as<List>();
    llvm::append_range(joined, *right.as<List>());
    return Object{std::move(joined)};
  }
  if (left.as<Map>() && right.as<Map>()) {
    Map joined = *right.as<Map>();
    joined.insert(left.as<Map>()->begin(), left.as<Map>()->end());
    return Object{std::move(joined)};
  }
  return std::nullopt;
}

Object Tracer::evaluateOperator(const Expr &expr) {
  const std::string &op = expr.text;
  if (op == "and" || op == "or")
    return evaluateLogic(expr);
  List operands = evaluateAll(expr.operands);
  const Object &left = operands.front(), &right = operands.back();

  if (op == "in")
    return {Constant{llvm::any_of(toList(right), [&](const Object &item) {
      return left.as<Axis>() ? toAxis(left).name == toAxis(item).name
                             : toConstant(left).equals(toConstant(item));
    })}};
  if ((op == "==" || op == "!=") && (left.isNone() || right.isNone()))
    return {Constant{(left.isNone() == right.isNone()) == (op == "==")}};
  if (op == "not" && !left.tensor())
    return {Constant{!toBool(left)}};
  if (op == "+")
    if (std::optional<Object> joined = joinContainers(left, right)) {
      if (joined->as<List>() && std::ssize(toList(*joined)) > longestList)
        refuseAt(expr.span, "a list holds at most {} items", longestList);
      return *joined;
    }
  if (op != "//" && op != "%" && !(left.constant() && right.constant()))
    return applyTensorOperator(*this, expr, operands);

  std::vector<Constant> constants;
  for (const Object &operand : operands)
    constants.push_back(toConstant(operand));
  try {
    return {applyOperator(op, constants)};
  } catch (const InputError &error) {
    refuseAt(expr.span, "{}", error.what());
  }
}

Object Tracer::descend(const Layer &layer, const std::string &name,
                       const Span &span) {
  std::string prefix = layer.path.empty() ? "" : layer.path + ".";
  std::string path = prefix + name;
  if (auto exact = variables.find(path);
      exact != variables.end() && exact->second.getInit())
    return {asDeclared(b.read(exact->second))};
  if (auto inner = variables.lower_bound(path + ".");
      inner != variables.end() && inner->first.starts_with(path + "."))
    return {Layer{path}};

  std::vector<std::string> known;
  for (VariableOp parameter : parameters)
    if (StringRef other = parameter.getSymName(); other.consume_front(prefix))
      known.push_back(other.split('.').first.str());
  refuseAt(span, "there is no parameter or layer '{}'{}", path,
           known.empty() ? "; a layer has its parameters once it is called"
                         : didYouMean(name, known));
}

Object Tracer::evaluateMember(const Expr &expr) {
  Object base = evaluate(expr.operands.front());
  if (base.as<Batch>() && expr.text == "kind")
    return {settings.get("data.kind")};
  if (base.as<Batch>())
    return {readBatch(expr.text, expr.span)};
  if (const auto *layer = base.as<Layer>())
    return descend(*layer, expr.text, expr.span);
  const auto *map = base.as<Map>();
  if (!map)
    refuseAt(expr.span, "{} has no '{}'", base.describe(), expr.text);
  if (auto entry = map->find(expr.text); entry != map->end())
    return entry->second;
  auto keys = std::views::keys(*map);
  refuseAt(expr.span, "the map has no '{}'{}", expr.text,
           didYouMean(expr.text, {keys.begin(), keys.end()}));
}

Object Tracer::evaluateIndex(const Expr &expr) {
  Object base = evaluate(expr.operands[0]);
  Object index = evaluate(expr.operands[1]);
  if (const auto *layer = base.as<Layer>())
    return descend(*layer, std::to_string(toInteger(index, 0, longestList)),
                   expr.span);
  if (base.tensor())
    refuseAt(expr.span, "a tensor is indexed by an axis's name: use pick, "
                        "slice or take");
  const List &list = toList(base);
  int64_t size = std::ssize(list);
  if (size == 0)
    refuseAt(base.span, "this list is empty");
  return list[(toInteger(index, -size, size - 1) + size) % size];
}

} // namespace ftc::recipe
