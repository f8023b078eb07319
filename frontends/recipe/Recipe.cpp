//===- Recipe.cpp - Turns a recipe into IR --------------------------------===//

#include "frontends/recipe/Recipe.h"

#include "dialects/loss/LossOps.h"
#include "dialects/optimizer/OptimizerOps.h"
#include "frontends/deepspeed/Import.h"
#include "frontends/recipe/Architecture.h"
#include "frontends/recipe/Mesh.h"
#include "frontends/recipe/Step.h"
#include "support/Hash.h"
#include "support/settings/DefaultRate.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace ftc {

/// Changes with the code of any definition in use, but not with its layout.
static std::string hashDefinitions(const recipe::Findings &findings) {
  Hasher hasher;
  for (const recipe::Definition *definition : findings.definitionsUsed) {
    auto source = std::make_shared<syntax::Source>(
        syntax::Source{.text = std::string(definition->extent.text())});
    for (const syntax::Token &token : syntax::tokenize(source))
      if (token.kind != syntax::Token::Kind::Newline)
        hasher.update(std::string(token.span.text()) + ' ');
  }
  return hasher.hex();
}

static void noteUnreadKeys(recipe::Sections &sections,
                           const recipe::Findings &findings) {
  for (const auto &[kind, choice] : sections.choices)
    for (const recipe::Argument &argument : choice.definition->arguments) {
      std::string key = fmt::format("{}.{}", nameOf(kind), argument.name);
      bool isForTrainer = key == "schedule.patience" ||
                          (key == "model.channels" && findings.images);
      if (sections.settings.isSetByUser(key) && !isForTrainer &&
          !findings.namesRead.contains({choice.definition, argument.name}))
        sections.notes.push_back(fmt::format(
            "{} has no effect, since '{}' never reads it with these settings",
            key, choice.definition->name));
    }
}

static void noteUnusedDropout(recipe::Sections &sections) {
  const Settings &settings = sections.settings;
  if (!settings.getDataKind().takesDropout)
    for (std::string key : {"model.dropout", "adapter.dropout"})
      if (settings.hasValue(key) && settings.get(key).number().value_or(0) > 0)
        sections.notes.push_back(
            key + " has no effect, since pairs are scored without dropout");
}

/// The type that holds the matrices beneath an adapter with nothing lost.
static std::string findStoredType(const Settings &settings,
                                  recipe::Findings &findings) {
  if (!hasAdapter(settings) || !findings.config ||
      settings.getString("model.init") == "random")
    return "f32";
  for (const char *key : {"dtype", "torch_dtype"})
    if (const Json *type = findings.config->find(key); type && !type->is_null())
      return *type == "bfloat16" ? "bf16" : *type == "float16" ? "f16" : "f32";
  return "f32";
}

/// Only attention can show a pair's second answer the prompt and not the first
/// answer. A model that can generate lets tokens meet nowhere else.
static void chooseSharedPrompt(Settings &settings,
                               const recipe::Findings &findings) {
  constexpr const char *key = "data.share_prompt";
  if (!settings.contains(key) || findings.generationObstacle.empty())
    return;
  settings.setDefault(key, "false");
  settings.markCompiledIn(key);
  if (settings.getBool(key))
    settings.reject(key, "a pair's answers can share their prompt only if the "
                         "model's tokens meet in attention alone; remove "
                         "data.share_prompt");
}

static Json buildDocument(const std::filesystem::path &path,
                          const Settings &settings,
                          recipe::Findings &findings) {
  const auto &config = findings.config;
  std::string storedType = findStoredType(settings, findings);
  Json document{
      {"name", path.stem().string()},
      {"settings", settings.toJson()},
      {"definitions", hashDefinitions(findings)},
      {"config", config ? config->asWritten() : Json()},
      {"config_reads", config ? Json(config->keysRead()) : Json::array()},
      {"couples_examples", findings.images && findings.images->couplesExamples},
      {"limits", findings.limits},
      {"ignored_tensors", findings.ignoredTensors},
      {"tied_tensors", findings.tiedTensors},
      {"stored_type", storedType},
      {"adapted_layers", findings.adaptedLayers},
      {"token_layers", findings.tokenLayers},
      {"whole_layers", findings.wholeLayers},
      {"generation_obstacle", findings.generationObstacle},
      {"pretrained_layers", findings.pretrainedLayers}};
  if (findings.images)
    document["images"] = findings.images->toJson();
  return document;
}

ImportedRecipe importRecipe(const std::filesystem::path &path,
                            std::span<const std::string> overrides,
                            MLIRContext &context,
                            const std::filesystem::path &library) {
  context.loadDialect<func::FuncDialect, model::ModelDialect, loss::LossDialect,
                      optimizer::OptimizerDialect>();
  recipe::Program program(path, library);
  recipe::Sections sections = recipe::readSections(program, overrides);
  deepspeed::ImportedConfig config = deepspeed::importConfig(sections.settings);
  llvm::append_range(sections.notes, config.notes);
  const recipe::Definition &optimizer =
      *sections.choices.at(recipe::Definition::Kind::Optimizer).definition;
  bool choosesRate =
      optimizer.name == "adamw" && optimizer.span.source->isLibrary;
  if (choosesRate)
    chooseDefaultRate(sections.settings);

  // Each further round has more keys compiled in, so the rounds end.
  while (true) {
    OwningOpRef<ModuleOp> module =
        ModuleOp::create(FileLineColLoc::get(&context, path.string(), 1, 1));
    try {
      recipe::Findings findings = recipe::traceStep(program, sections, *module);
      noteUnreadKeys(sections, findings);
      noteUnusedDropout(sections);
      chooseSharedPrompt(sections.settings, findings);
      recipe::checkOwnWeights(sections, findings);
      std::optional<OwnModel> own =
          recipe::findOwnModel(program, sections, findings, *module);
      recipe::addMesh(sections, *module);
      Json document = buildDocument(path, sections.settings, findings);
      document["deepspeed"] = config.fixed;
      document["deepspeed_first_reading"] = config.firstReading;
      document["chooses_rate"] = choosesRate;
      if (own)
        document["own_model"] = {{"kind", own->kind},
                                 {"definitions", own->definitions}};
      return {std::move(module), sections.settings, std::move(document),
              program.sources(), sections.notes};
    } catch (const recipe::KeysNeeded &needed) {
      for (const std::string &key : needed.keys)
        sections.settings.markCompiledIn(key);
    }
  }
}

} // namespace ftc
