//===- Step.cpp - Assembles the functions of a training step --------------===//

#include "frontends/recipe/Step.h"

#include "dialects/loss/LossOps.h"
#include "dialects/model/Declarations.h"
#include "dialects/optimizer/OptimizerOps.h"
#include "frontends/recipe/Freezing.h"
#include "frontends/recipe/Generation.h"
#include "frontends/recipe/Groups.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

namespace {
class StepBuilder {
public:
  StepBuilder(const Program &program, const Sections &sections, ModuleOp module)
      : sections(sections), settings(sections.settings), module(module),
        tracer(program, settings, module), b(tracer.b) {}

  Findings build() {
    for (const CountedAxis &axis : tracer.data.axes)
      declareCount(module, axis.name, axis.kind);
    traceMicroBatch("accumulate", Tracer::Phase::Training);
    traceMicroBatch("evaluate", Tracer::Phase::Evaluation);
    checkPairsAreToldApart();
    checkColumnsAreRead();
    traceScore();
    if (tracer.data.has(CountKind::Repetition))
      traceGenerate();
    setBaseApart(tracer, settings);
    freezeParameters(tracer, settings);
    traceMeasure();
    traceUpdate();
    return std::move(tracer.findings);
  }

private:
  using Kind = Definition::Kind;

  /// An optimizer's arithmetic for parameters of one type and group.
  struct Rule {
    func::FuncOp function;
    ArrayAttr slots;
  };

  func::FuncOp beginFunction(StringRef name, Tracer::Phase phase, Kind section);
  Object readScalar(Role role, const std::string &name) {
    return {b.read(tracer.getScalar(role, name))};
  }
  Value isFinite(const std::string &metric) {
    Value value = readScalar(Role::Metric, metric).tensor();
    return b.compare(Predicate::Lt, b.unary<AbsOp>(value),
                     b.constant(INFINITY, value));
  }
  Object readKey(const std::string &key);
  /// `group` is one of `optimizer.groups`, or empty.
  Map readKeys(Kind section, const std::string &group = "");
  Object invoke(Kind section, Map supplied);
  Value traceRate(const std::string &key);

  void traceMicroBatch(StringRef name, Tracer::Phase phase);
  void checkPairsAreToldApart();
  void checkColumnsAreRead();
  void traceScore();
  void traceGenerate();
  void traceMeasure();
  Rule traceRule(NamedTensorType type, const std::string &group, size_t number);
  void traceUpdate();

  const Sections &sections;
  const Settings &settings;
  ModuleOp module;
  Tracer tracer;
  model::Builder &b;
};
} // namespace

func::FuncOp StepBuilder::beginFunction(StringRef name, Tracer::Phase phase,
                                        Kind section) {
  const Span &origin = sections.choices.at(section).span;
  b.setInsertionPointToEnd(module.getBody());
  auto function = func::FuncOp::create(b, tracer.locate(origin), name,
                                       b.getFunctionType({}, {}));
  tracer.begin(function.addEntryBlock(), phase, origin);
  return function;
}

Object StepBuilder::readKey(const std::string &key) {
  return settings.getKey(key).compiledIn
             ? Object::from(settings.get(key))
             : readScalar(Role::Setting, "setting/" + key);
}

Map StepBuilder::readKeys(Kind section, const std::string &group) {
  const Choice &choice = sections.choices.at(section);
  Map arguments;
  for (const Argument &argument : choice.definition->arguments) {
    std::string key = fmt::format("{}.{}", nameOf(section), argument.name);
    if (isSupplied(section, argument.name) || key == "optimizer.lr")
      continue;
    if (!group.empty())
      key = findGroupKey(settings, group, argument.name);
    // `auto` stands for a default that the definition works out.
    if (settings.get(key).text() == "auto" && argument.fallback &&
        argument.fallback->text != "auto")
      continue;
    arguments[argument.name] = readKey(key);
  }
  return arguments;
}

Object StepBuilder::invoke(Kind section, Map supplied) {
  const Choice &choice = sections.choices.at(section);
  supplied.merge(readKeys(section));
  return tracer.invoke(*choice.definition, std::move(supplied), "",
                       choice.span);
}

void StepBuilder::traceMicroBatch(StringRef name, Tracer::Phase phase) {
  declareEntry(beginFunction(name, phase, Kind::Loss),
               phase == Tracer::Phase::Training ? EntryKind::MicroBatch
                                                : EntryKind::Inference);
  const Choice &choice = sections.choices.at(Kind::Model);
  Layer network{.definition = choice.definition,
                .arguments = readKeys(Kind::Model),
                .chosenAt = choice.span};
  Object result = invoke(
      Kind::Loss, {{"model", {std::move(network)}}, {"batch", {Batch{}}}});
  if (result.tensor() && !axesOf(result.tensor()).empty())
    tracer.refuseAt(result.span,
                    "a loss is one number, but this is {}; take "
                    "its mean or sum",
                    result.describe());
  if (tracer.parameters.empty())
    tracer.refuseAt(result.span, "this loss depends on no parameter; it must "
                                 "call a model that declares one");
  b.setLoc(tracer.locate(result.span));
  Value loss = tracer.toTensor(result, b.getF64Type());
  loss::ReportOp::create(b, "loss", loss);
  if (phase == Tracer::Phase::Training)
    loss::MinimizeOp::create(b, loss);
  tracer.finishMicroBatch();
  func::ReturnOp::create(b);
}

void StepBuilder::checkPairsAreToldApart() {
  if (tracer.data.findField("rejected") &&
      !module.lookupSymbol("batch/rejected"))
    settings.reject(
        "loss.kind",
        fmt::format("'{}' never reads batch.rejected, so it would teach the "
                    "rejected answers too. Use a loss on pairs, such as dpo. "
                    "To learn the chosen answers alone, use data "
                    "prompt_response or chat, with response = \"chosen\"",
                    settings.getString("loss.kind")));
}

void StepBuilder::checkColumnsAreRead() {
  if (!settings.contains("data.columns"))
    return;
  for (const std::string &column : settings.getStrings("data.columns"))
    if (!module.lookupSymbol("column/" + column))
      settings.reject(
          "data.columns",
          fmt::format(
              "'{}' never reads batch.{}, so the column would change nothing; "
              "use a loss that reads it, or take it off the list",
              settings.getString("loss.kind"), column));
}

void StepBuilder::traceScore() {
  if (!module.lookupSymbol("batch/reference")) {
    if (settings.hasValue("loss.reference"))
      settings.reject("loss.reference", "this loss uses no reference model");
    return;
  }
  declareEntry(beginFunction("score", Tracer::Phase::Scoring, Kind::Loss),
               EntryKind::Inference);
  Value scores =
      tracer
          .invokeLibrary(
              "score_rows",
              {{"logits", invoke(Kind::Model, {{"batch", {Batch{}}}})}},
              sections.choices.at(Kind::Loss).span)
          .tensor();
  b.write(tracer.getVariable(Role::Output, "output/scores", typeOf(scores)),
          scores);
  func::ReturnOp::create(b);
}

/// A model that can't generate can still be trained.
void StepBuilder::traceGenerate() {
  DenseSet<Operation *> before;
  before.insert_range(llvm::make_pointer_range(*module.getBody()));
  size_t parameters = tracer.parameters.size();
  const Span &site = sections.choices.at(Kind::Model).span;
  try {
    func::FuncOp function =
        beginFunction("generate", Tracer::Phase::Generation, Kind::Model);
    Object logits = invoke(Kind::Model, {{"batch", {Batch{}}}});
    if (tracer.parameters.size() != parameters)
      tracer.refuseAt(site, "the loss runs another model than this section's");
    finishGeneration(tracer, logits, site);
    declareEntry(function, EntryKind::Inference);
  } catch (const InputError &error) {
    tracer.findings.generationObstacle = error.what();
    tracer.parameters.resize(parameters);
    for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
      if (!before.contains(&op))
        op.erase();
  }
}

/// The learning rate that `key` holds, with the schedule applied.
Value StepBuilder::traceRate(const std::string &key) {
  Map supplied{{"step", readScalar(Role::Input, "step/number")},
               {"total", readScalar(Role::Input, "step/total")}};
  if (std::ranges::count(
          sections.choices.at(Kind::Schedule).definition->arguments, "plateaus",
          &Argument::name))
    supplied["plateaus"] = readScalar(Role::Input, "step/plateaus");
  Object factor = invoke(Kind::Schedule, std::move(supplied));
  Value base = tracer.toTensor(readKey(key), b.getF64Type());
  return b.mul(base, tracer.conform(factor, typeOf(base)));
}

void StepBuilder::traceMeasure() {
  declareEntry(beginFunction("measure", Tracer::Phase::Update, Kind::Schedule),
               EntryKind::Step);
  b.write(tracer.getScalar(Role::Metric, "metric/grad_norm"),
          optimizer::GradientNormOp::create(
              b, settings.getNumber("optimizer.norm_type")));
  b.write(tracer.getScalar(Role::Metric, "metric/lr"),
          traceRate("optimizer.lr"));
  func::ReturnOp::create(b);
}

StepBuilder::Rule StepBuilder::traceRule(NamedTensorType type,
                                         const std::string &group,
                                         size_t number) {
  func::FuncOp function = beginFunction(
      fmt::format("{}/{}", settings.getString("optimizer.kind"), number),
      Tracer::Phase::Update, Kind::Optimizer);
  function.setPrivate();
  Block &body = function.front();
  Value weight = body.addArgument(type, b.getLoc());
  Value gradient = body.addArgument(type, b.getLoc());
  Map arguments = readKeys(Kind::Optimizer, group);
  std::string rate = findGroupKey(settings, group, "lr");
  arguments["lr"] = rate == "optimizer.lr"
                        ? readScalar(Role::Metric, "metric/lr")
                        : Object{traceRate(rate)};
  arguments.insert({{"weight", {weight}},
                    {"gradient", {gradient}},
                    {"step", readScalar(Role::Input, "step/update")}});
  Object updated = invoke(Kind::Optimizer, std::move(arguments));

  SmallVector<Value> results{tracer.conform(updated, type)};
  SmallVector<StringRef> slots;
  for (const Slot &slot : tracer.slots()) {
    results.push_back(slot.after);
    slots.push_back(slot.name);
  }
  func::ReturnOp::create(b, results);
  function.setFunctionType(b.getFunctionType(body.getArgumentTypes(),
                                             ValueRange(results).getTypes()));
  return {function, b.getStrArrayAttr(slots)};
}

void StepBuilder::traceUpdate() {
  auto trainable = llvm::make_filter_range(
      tracer.parameters, [](VariableOp op) { return op.isTrainable(); });
  std::vector<std::string> names;
  for (VariableOp parameter : trainable)
    names.push_back(parameter.getSymName().str());
  std::map<std::string, std::string> groups = assignGroups(sections, names);
  llvm::DenseMap<std::pair<Type, StringRef>, Rule> rules;
  auto getRule = [&](VariableOp parameter) {
    const std::string &group = groups[parameter.getSymName().str()];
    auto [rule, isNew] = rules.try_emplace({parameter.getType(), group});
    if (isNew)
      rule->second = traceRule(parameter.getType(), group, rules.size() - 1);
    return rule->second;
  };
  llvm::for_each(trainable, getRule);

  declareEntry(beginFunction("update", Tracer::Phase::Update, Kind::Optimizer),
               EntryKind::Step);
  Object scale = tracer.invokeLibrary(
      "clip_factor",
      {{"norm", readScalar(Role::Metric, "metric/grad_norm")},
       {"limit", readKey("optimizer.clip_norm")}},
      sections.choices.at(Kind::Optimizer).span);
  Value isSound =
      b.binary<AndOp>(isFinite("metric/loss"), isFinite("metric/grad_norm"));
  for (VariableOp parameter : trainable) {
    Rule rule = getRule(parameter);
    optimizer::ApplyOp::create(b, rule.function.getSymName(),
                               parameter.getSymName(), scale.tensor(),
                               rule.slots, isSound);
  }
  tracer.commitLayerState(isSound);
  func::ReturnOp::create(b);
}

Findings traceStep(const Program &program, const Sections &sections,
                   ModuleOp module) {
  return StepBuilder(program, sections, module).build();
}

} // namespace ftc::recipe
