//===- BaseModel.cpp - The model that a run starts from -------------------===//

#include "runtime/trainer/session/BaseModel.h"

#include "formats/hub/StoredModel.h"
#include "runtime/core/distributed/Ranks.h"
#include "runtime/trainer/checkpoint/Transfer.h"
#include "runtime/trainer/session/Agreement.h"
#include "support/Console.h"
#include "support/Error.h"

#include <set>

using namespace ftc;

/// The value at a key whose dots reach nested keys, or null.
static Json lookUpConfig(const Json &config, std::string_view key) {
  size_t dot = key.find('.');
  auto found = config.find(key.substr(0, dot));
  if (found == config.end())
    return nullptr;
  return dot == key.npos ? *found : lookUpConfig(*found, key.substr(dot + 1));
}

static void checkConfig(const ModelSource &source, const Json &config,
                        const Json &recipe) {
  std::string differences;
  for (std::string key : recipe.at("config_reads")) {
    // Sorted, since the order of an object's keys means nothing.
    SortedJson compiled = lookUpConfig(recipe.at("config"), key);
    SortedJson given = lookUpConfig(config, key);
    if (compiled != given)
      differences += fmt::format("\n  {}: compiled for {}, given {}", key,
                                 compiled.dump(), given.dump());
  }
  if (!differences.empty())
    refuse(
        "the config.json of '{}' is not the one that this trainer was "
        "compiled for; recompile with it as model.from. A reference must have "
        "the shape of the model that is trained{}",
        source.name(), differences);
}

BaseModel::BaseModel(const Settings &settings, const Json &recipe,
                     std::string key)
    : settings(settings), recipe(recipe), key(std::move(key)),
      config(recipe.at("config")) {
  std::optional<std::string> name = settings.findString(this->key);
  if (!name) {
    if (settings.getString("model.init") == "random")
      return;
    Json wanted = recipe.value("pretrained_layers", Json::object());
    for (const auto &[path, weights] : wanted.items())
      layers.emplace(path, weights.get<std::string>());
    if (layers.empty() && settings.isSetByUser("model.init"))
      settings.reject("model.init", "pretrained weights need a model.from");
    return;
  }
  if (this->key == "model.from" && recipe.at("config_reads").empty() &&
      settings.getString("model.init") == "random" &&
      settings.hasValue("model.tokenizer"))
    say("warning: model.from gives neither weights, a config nor a tokenizer; "
        "to start from its weights, set model.init = pretrained");
  ModelSource named(*name);
  source = findBaseModel(named);
  if (!recipe.at("config_reads").empty() || source->find("config.json")) {
    StoredConfig stored(named, isPretrained());
    config = stored.json;
    untiesHead = stored.untiesHead;
  }
  checkConfig(named, config, recipe);
  if (isPretrained() && (storedAdapter = PeftConfig::find(named))) {
    adapterSource = named;
    checkAdapter();
  }
  // The other ranks read only their own shards.
  Json hashes = Ranks::get().follow([&] { return computeHashes(); });
  hash = hashes[0];
  weightsHash = hashes[1];
  checkAdapterBase();
  std::vector<std::filesystem::path> files;
  if (isPretrained())
    files = findWeightFiles(*source);
  if (adapterSource)
    files.push_back(*findAdapterFile());
  requireSameWeights(files);
}

std::optional<std::filesystem::path> BaseModel::findAdapterFile() const {
  if (!adapterSource)
    return std::nullopt;
  return adapterSource->require(PeftConfig::weightsName);
}

bool BaseModel::isPretrained() const {
  return source &&
         (key != "model.from" || settings.getString("model.init") != "random");
}

/// An adapter goes on training as the recipe's own, so the two must agree.
void BaseModel::checkAdapter() const {
  std::optional<Adapter> own = getAdapter();
  if (own &&
      (own->rank != storedAdapter->rank || own->alpha != storedAdapter->alpha))
    settings.reject(key, fmt::format("'{}' is an adapter with rank = {} and "
                                     "alpha = {}. Give the recipe's "
                                     "adapter the same, or start from the "
                                     "model that `export --merge` writes",
                                     adapterSource->name(), storedAdapter->rank,
                                     storedAdapter->alpha));
}

void BaseModel::checkAdapterBase() const {
  if (storedAdapter && !storedAdapter->baseHash.empty() &&
      storedAdapter->baseHash != weightsHash)
    settings.reject(
        key, fmt::format("the adapter '{}' was trained on other weight files "
                         "than those of '{}'. Correct base_model_name_or_path "
                         "in its {}, or remove its {} to apply it to these",
                         adapterSource->name(), source->name(),
                         PeftConfig::fileName, PeftConfig::baseRecordName));
}

std::string BaseModel::getLastingName() const {
  const std::string &name = source->name();
  if (source->commit().empty())
    return std::filesystem::absolute(name).lexically_normal();
  return name.substr(0, name.find('@')) + "@" + source->commit();
}

std::optional<Adapter> BaseModel::getAdapter() const {
  if (!hasAdapter(settings))
    return std::nullopt;
  Adapter adapter{{.base = isPretrained() ? getLastingName() : "",
                   .baseHash = isPretrained() ? weightsHash : "",
                   .rank = settings.getInteger("adapter.rank"),
                   .alpha = settings.getNumber("adapter.alpha"),
                   .dropout = settings.getNumber("adapter.dropout"),
                   .wholeLayers = recipe.at("whole_layers")},
                  getExtraTensors()};
  if (adapterSource)
    for (const StoredTensor &tensor : readAdapterTensors(*findAdapterFile()))
      adapter.carried.insert(adapter.extras.untie(tensor.name));
  // PEFT matches the end of a layer's name, or all of it.
  bool byLastName =
      !settings.hasValue("adapter.targets") ||
      std::ranges::all_of(settings.getStrings("adapter.targets"),
                          [](const std::string &target) {
                            return target.find_first_of(".*?") == target.npos;
                          });
  std::set<std::string> targets;
  for (const auto &[layer, isTransposed] :
       recipe.at("adapted_layers").items()) {
    targets.insert(byLastName ? layer.substr(layer.rfind('.') + 1) : layer);
    adapter.isTransposed |= bool(isTransposed);
  }
  adapter.targets.assign(targets.begin(), targets.end());
  return adapter;
}

Json BaseModel::identifyInputs() const {
  Json inputs = Json::object();
  if (recipe.contains("definitions"))
    inputs["definitions"] = {{"source", "the recipe's definitions"},
                             {"hash", recipe["definitions"]}};
  for (const auto &[path, weights] : layers) {
    Hasher hasher;
    for (const std::filesystem::path &file : findWeightFiles(weights))
      hasher.update(hashFile(file));
    inputs["model." + path] = {{"source", weights.name()},
                               {"hash", hasher.hex()}};
  }
  if (!source)
    return inputs;

  const ModelSource &named = adapterSource ? *adapterSource : *source;
  inputs[key] = {{"source", named.name()}, {"hash", hash}};
  if (!named.commit().empty())
    inputs[key]["commit"] = named.commit();
  return inputs;
}

std::array<std::string, 2> BaseModel::computeHashes() const {
  // Null values are left out, so that a newer library may read more keys.
  SortedJson read;
  for (std::string name : recipe.at("config_reads"))
    if (Json value = lookUpConfig(recipe.at("config"), name); !value.is_null())
      read[name] = value;
  std::string weights;
  if (isPretrained())
    for (const std::filesystem::path &file : findWeightFiles(*source))
      weights += hashFile(file);
  Hasher hasher;
  hasher.update(read.dump());
  hasher.update(weights);
  if (adapterSource) {
    // Not all of its config, which is edited when the base moves.
    hasher.update(
        Json{storedAdapter->getScale(), storedAdapter->isTransposed}.dump());
    hasher.update(hashFile(*findAdapterFile()));
    if (!storedAdapter->tokens.empty())
      hasher.update(Json(storedAdapter->tokens).dump());
  }
  return {hasher.hex(), hashBytes(weights)};
}

ExtraTensors BaseModel::getExtraTensors() const {
  ExtraTensors extras;
  recipe.at("ignored_tensors").get_to(extras.ignored);
  for (const auto &[name, parameter] : recipe.at("tied_tensors").items())
    extras.tied[name] = parameter;
  return extras;
}

void BaseModel::loadWhole(Device &device, Role role) const {
  if (isPretrained()) {
    std::vector<std::filesystem::path> files = findWeightFiles(*source);
    return loadModel(device, role,
                     readModelTensors(files, findAdapterFile(), untiesHead),
                     files[0].parent_path(), getExtraTensors());
  }
  initializeParameters(device, settings.getInteger("train.seed"), role);
  for (const auto &[path, weights] : layers)
    loadLayer(device, role, path, findWeightFiles(weights), getExtraTensors());
}

void BaseModel::loadBase(Device &device) const {
  if (hasAdapter(settings))
    loadWhole(device, Role::Base);
}

void BaseModel::load(Device &device) const {
  if (hasAdapter(settings))
    initializeParameters(device, settings.getInteger("train.seed"));
  if (!hasAdapter(settings) || !recipe.at("whole_layers").empty())
    loadWhole(device, Role::Parameter);
  if (adapterSource && hasAdapter(settings))
    loadAdapter(device, *findAdapterFile(), getExtraTensors());
  else if (adapterSource)
    mergeAdapterFile(device, *storedAdapter, *findAdapterFile(),
                     getExtraTensors());
}

std::string BaseModel::describe() const {
  if (isPretrained())
    return settings.getString(key);
  std::string text;
  for (const auto &[path, weights] : layers)
    text += fmt::format("{} for {}, and ", weights.name(), path);
  return text + "random weights";
}
