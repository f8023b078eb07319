//===- BaseModel.cpp - The model that a run starts from -------------------===//

#include "runtime/trainer/BaseModel.h"

#include "runtime/checkpoint/Transfer.h"
#include "support/Error.h"

using namespace ftc;

/// The value at a key whose dots reach nested keys, or null.
static Json lookUpConfig(const Json &config, std::string_view key) {
  size_t dot = key.find('.');
  auto found = config.find(key.substr(0, dot));
  if (found == config.end())
    return nullptr;
  return dot == key.npos ? *found : lookUpConfig(*found, key.substr(dot + 1));
}

static void checkConfig(const ModelSource &source, const Json &recipe) {
  if (recipe.at("config_reads").empty())
    return;
  Json config = readJsonObject(source.require("config.json"));
  std::string differences;
  for (std::string key : recipe.at("config_reads")) {
    // Sorted, since the order of an object's keys means nothing.
    SortedJson compiled = lookUpConfig(recipe.at("config"), key);
    SortedJson given = lookUpConfig(config, key);
    if (compiled != given)
      differences += std::format("\n  {}: compiled for {}, given {}", key,
                                 compiled.dump(), given.dump());
  }
  if (!differences.empty())
    refuse("the config.json of '{}' is not the one that this trainer was "
           "compiled for; recompile with this model.from{}",
           source.name(), differences);
}

BaseModel::BaseModel(const Settings &settings, const Json &recipe)
    : settings(settings), recipe(recipe) {
  if (std::optional<std::string> name = settings.findString("model.from"))
    checkConfig(source.emplace(*name), recipe);
  else if (settings.isSetByUser("model.init") &&
           settings.getString("model.init") != "random")
    settings.reject("model.init", "pretrained weights need a model.from");
}

bool BaseModel::isPretrained() const {
  return source && settings.getString("model.init") != "random";
}

Json BaseModel::identifyInputs() const {
  Json inputs = Json::object();
  if (recipe.contains("definitions"))
    inputs["definitions"] = {{"source", "the recipe's definitions"},
                             {"hash", recipe["definitions"]}};
  if (!source)
    return inputs;

  // Null values are left out, so that a newer library may read more keys.
  SortedJson config;
  for (std::string key : recipe.at("config_reads"))
    if (Json value = lookUpConfig(recipe.at("config"), key); !value.is_null())
      config[key] = value;
  Hasher hasher;
  hasher.update(config.dump());
  if (isPretrained())
    for (const std::filesystem::path &file : findWeightFiles(*source))
      hasher.update(hashFile(file));
  inputs["model.from"] = {{"source", source->name()}, {"hash", hasher.hex()}};
  if (!source->commit().empty())
    inputs["model.from"]["commit"] = source->commit();
  return inputs;
}

ExtraTensors BaseModel::getExtraTensors() const {
  ExtraTensors extras;
  for (std::string pattern : recipe.at("ignored_tensors"))
    extras.ignored.push_back(pattern);
  for (const auto &[name, parameter] : recipe.at("tied_tensors").items())
    extras.tied[name] = parameter;
  return extras;
}

void BaseModel::load(Device &device) const {
  if (!isPretrained())
    return initializeParameters(device, settings.getInteger("train.seed"));
  loadVariables(device, Role::Parameter, findWeightFiles(*source),
                getExtraTensors());
}

std::string BaseModel::describe() const {
  return isPretrained() ? source->name() : "random weights";
}
