//===- Architecture.cpp - Whether a model is a stock one ------------------===//

#include "frontends/recipe/Architecture.h"

#include "formats/hub/Peft.h"

#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace ftc::recipe {

static const Definition &getModel(const Sections &sections) {
  return *sections.choices.at(Definition::Kind::Model).definition;
}

static bool isUsersOwn(const Definition &definition) {
  return !definition.span.source->isLibrary;
}

static std::string spellDefinition(const Definition &definition) {
  bool isPlain = definition.kind == Definition::Kind::Function;
  return fmt::format("def {}{}{}\n\n", isPlain ? "" : nameOf(definition.kind),
                     isPlain ? "" : " ", definition.extent.text());
}

static bool equalsStockStep(const Program &program, Sections sections,
                            ModuleOp step) {
  sections.choices[Definition::Kind::Model].definition = program.find(
      "causal_lm", {Definition::Kind::Model}, /*fromLibrary=*/true);
  if (!sections.settings.contains("model.dropout"))
    sections.settings.declare({.name = "model.dropout",
                               .type = KeyType::Number,
                               .fallback = "none",
                               .words = {"none"},
                               .compiledIn = true});
  OwningOpRef<ModuleOp> stock = ModuleOp::create(step.getLoc());
  try {
    traceStep(program, sections, *stock);
  } catch (const InputError &) {
    // The library doesn't know this family, or this option of it.
    return false;
  } catch (const KeysNeeded &) {
    return false;
  }
  auto print = [](ModuleOp module) {
    return mlir::debugString(*module.getOperation());
  };
  return print(*stock) == print(step);
}

std::optional<OwnModel> findOwnModel(const Program &program,
                                     const Sections &sections,
                                     const Findings &findings, ModuleOp step) {
  const Definition &model = getModel(sections);
  if (findings.images || (model.name == "causal_lm" && !isUsersOwn(model)) ||
      (findings.config && equalsStockStep(program, sections, step)))
    return std::nullopt;
  OwnModel own{model.name};
  for (const Definition *definition : findings.definitionsUsed)
    if (isUsersOwn(model) && isUsersOwn(*definition) &&
        definition->kind <= Definition::Kind::Model)
      own.definitions += spellDefinition(*definition);
  return own;
}

void checkOwnWeights(const Sections &sections, const Findings &findings) {
  const Settings &settings = sections.settings;
  const Definition &model = getModel(sections);
  if (!findings.config || isUsersOwn(model) ||
      !settings.hasValue("model.from") ||
      settings.getString("model.init") == "random")
    return;
  std::string source = settings.getString("model.from");
  std::optional<PeftConfig> adapter = PeftConfig::find(ModelSource(source));
  Json mark = adapter ? adapter->ownModel : Json();
  if (!mark.is_object())
    mark = findings.config->asWritten().value(OwnModel::field, Json());
  if (!mark.is_object())
    return;
  bool hasDefinitions = mark["has_definitions"] == true;
  if (hasDefinitions || mark["model"] != model.name)
    settings.reject(
        "model.from",
        fmt::format("'{}' was trained as the model {}, which computes "
                    "otherwise; {}name that model here",
                    source, mark["model"].dump(),
                    hasDefinitions
                        ? fmt::format("import its {}, and ", OwnModel::fileName)
                        : ""));
}

} // namespace ftc::recipe
