//===- StoredModel.h - A model as transformers and PEFT load it -----------===//

#ifndef FTC_FORMATS_HUB_STOREDMODEL_H
#define FTC_FORMATS_HUB_STOREDMODEL_H

#include "formats/hub/Peft.h"

namespace ftc {

/// The config.json of a model, or of an adapter's base, with what the weights
/// overrule in it.
struct StoredConfig {
  explicit StoredConfig(const ModelSource &source, bool readsWeights = true);

  std::filesystem::path path;
  Json json;
  /// Whether the head has a matrix of its own, though the file may tie it.
  bool untiesHead = false;
};

/// The tensors of a whole model's `files`, with those that the file of an
/// `adapter` holds whole in their place.
std::vector<StoredTensor>
readModelTensors(std::span<const std::filesystem::path> files,
                 const std::optional<std::filesystem::path> &adapter,
                 bool untiesHead);

} // namespace ftc

#endif // FTC_FORMATS_HUB_STOREDMODEL_H
