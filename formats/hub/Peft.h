//===- Peft.h - Model folders that hold only an adapter -------------------===//

#ifndef FTC_FORMATS_HUB_PEFT_H
#define FTC_FORMATS_HUB_PEFT_H

#include "formats/hub/Hub.h"
#include "support/Json.h"

namespace ftc {

/// What `adapter_config.json` says of a LoRA adapter.
struct PeftConfig {
  static constexpr const char *fileName = "adapter_config.json";
  static constexpr const char *weightsName = "adapter_model.safetensors";
  /// Holds the `hash` of the base's weight files. PEFT's own file has no place
  /// for it.
  static constexpr const char *baseRecordName = "adapter_base.json";
  /// Goes before each tensor's name.
  static constexpr std::string_view prefix = "base_model.model.";

  /// Nothing for a whole model. Refuses any variant but plain LoRA.
  static std::optional<PeftConfig> find(const ModelSource &source);
  Json toJson() const;

  double getScale() const { return alpha / double(rank); }

  /// A folder or a hub id. Empty if the base had random weights.
  std::string base;
  /// Of its weight files, if that is known.
  std::string baseHash;
  int64_t rank = 0;
  double alpha = 0, dropout = 0;
  std::vector<std::string> targets;
  /// Whether the base's weights are [in, out].
  bool isTransposed = false;
  /// Unless it is null, PEFT must refuse the adapter; see `OwnModel`.
  Json ownModel;
};

/// The model beneath `source` if that is an adapter, or else `source`.
ModelSource findBaseModel(const ModelSource &source);

} // namespace ftc

#endif // FTC_FORMATS_HUB_PEFT_H
