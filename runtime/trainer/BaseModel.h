//===- BaseModel.h - The model that a run starts from ---------------------===//

#ifndef FTC_RUNTIME_TRAINER_BASEMODEL_H
#define FTC_RUNTIME_TRAINER_BASEMODEL_H

#include "runtime/checkpoint/Weights.h"
#include "support/settings/Settings.h"

namespace ftc {

class BaseModel {
public:
  /// Refuses a `model.from` that isn't the shape that was compiled. `recipe` is
  /// the recipe document.
  BaseModel(const Settings &settings, const Json &recipe);

  /// Its weights and config, in the form of `Identity::inputs`.
  Json identifyInputs() const;

  /// Gives every parameter its first value.
  void load(Device &device) const;

  /// What a file of this model's weights may hold besides its parameters.
  ExtraTensors getExtraTensors() const;

  /// Where those values come from.
  std::string describe() const;

  std::optional<ModelSource> source;

private:
  bool isPretrained() const;

  const Settings &settings;
  const Json &recipe;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_BASEMODEL_H
