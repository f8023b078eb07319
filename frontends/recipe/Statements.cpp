//===- Statements.cpp - Executes statements -------------------------------===//

#include "dialects/loss/LossOps.h"
#include "frontends/recipe/Tracer.h"
#include "support/Suggest.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

std::optional<Object> Tracer::execute(ArrayRef<Statement> block) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  Location outer = b.getLoc();
  std::optional<Object> result;
  for (const Statement &statement : block) {
    b.setLoc(locate(statement.span));
    if ((result = execute(statement)))
      break;
  }
  b.setLoc(outer);
  return result;
}

std::optional<Object> Tracer::execute(const Statement &statement) {
  const std::vector<Expr> &values = statement.values;
  switch (statement.kind) {
  case Statement::Kind::If:
    return execute(toBool(evaluate(values[0])) ? statement.body
                                               : statement.otherwise);
  case Statement::Kind::For:
    return executeFor(statement);
  case Statement::Kind::Return:
    return values.size() == 1 ? evaluate(values[0])
                              : Object{evaluateAll(values), statement.span};
  case Statement::Kind::Assign:
    executeAssign(statement);
    break;
  case Statement::Kind::Dim:
    executeDim(statement);
    break;
  case Statement::Kind::Param:
    executeParam(statement);
    break;
  case Statement::Kind::Use:
    executeUse(statement);
    break;
  case Statement::Kind::State:
    if (frame().definition->kind == Definition::Kind::Optimizer)
      executeOptimizerState(statement);
    else
      executeParam(statement);
    break;
  case Statement::Kind::Load:
    executeLoad(statement);
    break;
  case Statement::Kind::Report:
    executeReport(statement);
    break;
  case Statement::Kind::Require:
    executeRequire(statement);
    break;
  case Statement::Kind::Tie:
    executeTie(statement);
    break;
  case Statement::Kind::Ignore:
    for (const Object &pattern : evaluateAll(values))
      findings.ignoredTensors.insert(toText(pattern));
    break;
  }
  return std::nullopt;
}

std::optional<Object> Tracer::executeFor(const Statement &statement) {
  Object items = evaluate(statement.values[0]);
  for (auto [index, item] : llvm::enumerate(toList(items))) {
    countWork(items.span);
    frame().locals[statement.names.front().text] = {
        Constant{static_cast<int64_t>(index)}};
    frame().locals[statement.names.back().text] = item;
    if (std::optional<Object> result = execute(statement.body))
      return result;
  }
  return std::nullopt;
}

void Tracer::executeAssign(const Statement &statement) {
  Object value = evaluate(statement.values[0]);
  List items = statement.names.size() == 1 ? List{value} : toList(value);
  if (items.size() != statement.names.size())
    refuseAt(value.span, "expected {} values, found {}", statement.names.size(),
             items.size());
  for (auto [name, item] : llvm::zip(statement.names, items)) {
    nameLocal(item, name.text);
    frame().locals[name.text] = item;
  }
}

void Tracer::executeDim(const Statement &statement) {
  const Token &name = statement.names.front();
  if (isDataAxis(name.text))
    refuseAt(name.span, "the data decides the axis '{}'; choose another name",
             name.text);
  Object size = evaluate(statement.values[0]);
  std::optional<int64_t> length = toConstant(size).integer();
  if (length < 1 || length > INT32_MAX)
    refuseAt(size.span, "the size of '{}' must be a positive integer{}, not {}",
             name.text, length > 0 ? " below 2^31" : "", size.describe());
  frame().dims[name.text] = Axis::fixed(b.getContext(), name.text, *length);
  frame().locals.erase(name.text);
}

std::string Tracer::declareMember(const Token &name) {
  if (!frame().members.insert(name.text).second)
    refuseAt(name.span, "'{}' is already declared in this {}", name.text,
             nameOf(frame().definition->kind));
  countWork(name.span);
  std::string path =
      frame().path.empty() ? name.text : frame().path + "." + name.text;
  checkNameLength(path, name.span);
  return path;
}

NamedTensorType Tracer::evaluateStoredType(const Expr &shape) {
  Axes axes = toAxes(evaluate(shape));
  for (const Axis &axis : axes)
    if (axis.isDynamic())
      refuseAt(
          shape.span,
          "'{}' changes with each micro-batch, so nothing stored can have it",
          axis.name.str());
  checkTensorSize(axes, shape.span);
  return NamedTensorType::get(axes, precision);
}

/// Reads a number, or the map that `normal` and `uniform` return.
static std::pair<Init, double> readInit(const Tracer &tracer,
                                        const Object &init) {
  if (init.constant())
    return {Init::Constant, tracer.toNumber(init)};
  const auto *map = init.as<Map>();
  if (map && map->contains("kind") && map->contains("value"))
    if (auto kind = symbolizeInit(tracer.toText(map->at("kind"))))
      if (double value = tracer.toNumber(map->at("value")); value >= 0)
        return {*kind, value};
  tracer.refuseAt(init.span, "a parameter starts as zeros, ones, a number, or "
                             "normal(x) or uniform(x) with x >= 0");
}

Value Tracer::asDeclared(Value stored) {
  Axes order(axesOf(stored));
  if (isKeptChannelsLast(Role::Parameter, typeOf(stored)))
    std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return b.broadcast(stored, order);
}

/// Whether the module has, or a micro-batch will add, a function or module so
/// named.
static bool isReservedSymbol(StringRef name) {
  return llvm::is_contained({"accumulate", "combine", "cpu", "cuda", "evaluate",
                             "gather", "generate", "measure", "prepare",
                             "prepare.host", "score", "update", "update.host"},
                            name);
}

void Tracer::executeParam(const Statement &statement) {
  requirePass(statement.span);
  NamedTensorType type = evaluateStoredType(statement.values[0]);
  auto [init, value] = readInit(*this, evaluate(statement.values[1]));
  if (!std::isfinite(value))
    refuseAt(statement.values[1].span, "a parameter must start finite");
  Axes order(type.getAxes());
  if (isKeptChannelsLast(Role::Parameter, type))
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  NamedTensorType stored = type.with(order);
  bool isState = statement.kind == Statement::Kind::State;
  for (const Token &name : statement.names) {
    std::string path = declareMember(name);
    if (isReservedSymbol(path))
      refuseAt(name.span, "'{}' names a part of the step; rename it", path);
    VariableOp parameter = getVariable(Role::Parameter, path, stored);
    if (parameter.getType() != stored)
      refuseAt(name.span, "'{}' is {} here, but was {} in an earlier call",
               path, describe(stored.getAxes()),
               describe(parameter.getType().getAxes()));
    if (!parameter.getInit()) {
      parameter.setInit(init);
      parameter.setInitValueAttr(b.getF64FloatAttr(value));
      parameter.setFrozen(isState);
      parameter.setBuffer(isState);
      addParameter(parameter, name.span);
    }
    Value current =
        asDeclared(isState ? readLayerState(parameter) : b.read(parameter));
    if (isState)
      frame().state.push_back({name.text, parameter, current});
    frame().locals[name.text] = {current, name.span};
  }
}

void Tracer::executeUse(const Statement &statement) {
  const Expr &call = statement.values[0];
  const Expr &callee = call.operands.front();
  const Definition *definition = findCallee(callee);
  if (!definition)
    refuseAt(
        callee.span, "unknown layer '{}'{}", callee.span.text(),
        didYouMean(callee.text, program.namesOf({Definition::Kind::Layer,
                                                 Definition::Kind::Model})));
  if (definition->kind == Definition::Kind::Function)
    refuseAt(callee.span, "'{}' is a function; call it without 'use'",
             callee.text);
  Map arguments =
      bindArguments(definition->arguments, call, {}, /*skipInputs=*/true);

  for (const Token &name : statement.names) {
    std::string path = declareMember(statement.alias.value_or(name));
    if (statement.values.size() == 1) {
      frame().locals[name.text] = {Layer{path, definition, arguments}};
      continue;
    }
    List layers;
    int64_t count = toInteger(evaluate(statement.values[1]), 0, longestList);
    for (int64_t i = 0; i < count; ++i) {
      countWork(name.span);
      layers.push_back({Layer{fmt::format("{}.{}", path, i), definition,
                              arguments, /*isRepeated=*/true}});
    }
    frame().locals[name.text] = {std::move(layers)};
  }
}

void Tracer::executeOptimizerState(const Statement &statement) {
  Block *rule = b.getBlock();
  Type type = statement.values.empty()
                  ? rule->getArgument(0).getType()
                  : evaluateStoredType(statement.values[0]);
  for (const Token &name : statement.names) {
    declareMember(name);
    if (std::ranges::count(declaredSlots, name.text, &Slot::name))
      refuseAt(name.span, "there is already state named '{}'", name.text);
    Value slot = rule->addArgument(type, b.getLoc());
    declaredSlots.push_back({name.text, slot, slot});
    frame().locals[name.text] = {slot, name.span};
  }
}

void Tracer::executeReport(const Statement &statement) {
  const Token &name = statement.names.front();
  requirePass(statement.span);
  if (repetition)
    refuseAt(statement.span, "a repeated layer can't report; return the value "
                             "and report it outside");
  report(name.text,
         conform(evaluate(statement.values[0]),
                 NamedTensorType::get({}, b.getF64Type())),
         name.span);
}

void Tracer::report(const std::string &name, Value value, const Span &span) {
  if (phase == Phase::Scoring || phase == Phase::Generation)
    return;
  bool isTaken = llvm::is_contained(
      {"event", "step", "total", "epoch", "total_epochs", "loss", "mean_loss",
       "grad_norm", "lr", "tokens", "trained_tokens", "examples", "skipped",
       "seconds", "elapsed", "steps_per_second", "timestamp"},
      StringRef(name));
  if (isTaken || !reports.insert(name).second)
    refuseAt(span, "there is already a metric '{}'", name);
  loss::ReportOp::create(b, name, value);
}

void Tracer::executeLoad(const Statement &statement) {
  const Token &name = statement.names.front();
  auto local = frame().locals.find(name.text);
  if (local == frame().locals.end() || !local->second.as<Layer>())
    refuseAt(name.span, "expected a layer that 'use' has declared");
  findings.pretrainedLayers[local->second.as<Layer>()->path] =
      toText(evaluate(statement.values[0]));
}

void Tracer::executeRequire(const Statement &statement) {
  const Expr &condition = statement.values.front();
  if (toBool(evaluate(condition)))
    return;
  std::string message;
  for (const Object &part :
       evaluateAll(ArrayRef(statement.values).drop_front()))
    message += part.constant() && part.constant()->text() ? toText(part)
                                                          : part.describe();
  refuseAt(condition.span, "{}",
           message.empty() ? "this requirement is not met" : message);
}

void Tracer::executeTie(const Statement &statement) {
  Object object = evaluate(statement.values[0]);
  auto read =
      object.tensor() ? object.tensor().getDefiningOp<ReadOp>() : nullptr;
  if (!read ||
      variables.at(read.getVariable().str()).getRole() != Role::Parameter)
    refuseAt(object.span, "expected a parameter, found {}", object.describe());
  findings.tiedTensors[statement.names.front().text] = read.getVariable();
}

} // namespace ftc::recipe
