//===- BaseModel.h - The model that a run starts from ---------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_BASEMODEL_H
#define FTC_RUNTIME_TRAINER_SESSION_BASEMODEL_H

#include "runtime/trainer/checkpoint/Adapter.h"
#include "support/settings/Settings.h"

namespace ftc {

class BaseModel {
public:
  /// Refuses a `model.from` that isn't the shape that was compiled. `recipe` is
  /// the recipe document, and `key` the setting that names the model.
  BaseModel(const Settings &settings, const Json &recipe,
            std::string key = "model.from");

  /// Its weights and config, in the form of `Identity::inputs`.
  Json identifyInputs() const;

  /// Of the config and the weight files.
  const std::string &getHash() const { return hash; }

  /// Its config.json as the weights leave it, or null.
  const Json &getConfig() const { return config; }

  /// The adapter that the recipe trains, if any.
  std::optional<Adapter> getAdapter() const;

  /// Loads the weights beneath that adapter, which no checkpoint holds.
  void loadBase(Device &device) const;

  /// Gives every parameter its first value.
  void load(Device &device) const;

  /// What a file of this model's weights may hold besides its parameters.
  ExtraTensors getExtraTensors() const;

  /// Where those values come from.
  std::string describe() const;

  /// The whole model, beneath any adapter that `key` names.
  std::optional<ModelSource> source;

private:
  bool isPretrained() const;
  void checkAdapter() const;
  std::optional<std::filesystem::path> findAdapterFile() const;
  void loadWhole(Device &device, Role role) const;
  /// Gives `hash` and `weightsHash`.
  std::array<std::string, 2> computeHashes() const;
  void checkAdapterBase() const;
  /// A name that finds the same files from anywhere, and at any later time.
  std::string getLastingName() const;

  const Settings &settings;
  const Json &recipe;
  std::string key, hash;
  Json config;
  /// See `StoredConfig`.
  bool untiesHead = false;
  /// Of the weight files of `source` alone.
  std::string weightsHash;
  /// If `key` names an adapter.
  std::optional<ModelSource> adapterSource;
  std::optional<PeftConfig> storedAdapter;
  /// The layers that start from weights of their own, by their paths.
  std::map<std::string, ModelSource> layers;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_BASEMODEL_H
