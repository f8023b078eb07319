//===- Peft.h - Model folders that hold only an adapter -------------------===//

#ifndef FTC_FORMATS_HUB_PEFT_H
#define FTC_FORMATS_HUB_PEFT_H

#include "formats/hub/Hub.h"
#include "formats/safetensors/Safetensors.h"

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
  /// Follows a table's layer in the names of its trained rows, and of their
  /// tokens. Only checkpoints hold those as a tensor.
  static constexpr std::string_view tokenAdapter = ".token_adapter.",
                                    rowsName = "trainable_tokens_delta",
                                    tokensName = "token_indices";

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
  /// `modules_to_save`, and whether tied ones among them stay one matrix.
  std::vector<std::string> wholeLayers;
  bool keepsTies = false;
  /// By the end of a layer's path. An empty one stands for the embedding.
  std::map<std::string, std::vector<int64_t>> tokens;
  /// Whether the base's weights are [in, out].
  bool isTransposed = false;
  /// Unless it is null, PEFT must refuse the adapter; see `OwnModel`.
  Json ownModel;
};

/// `a.b` for the tensor `a.b.weight`.
std::string getLayer(const std::string &tensor);

/// Whether a tensor is an adapter's own, rather than a weight of the model.
bool isAdapterTensor(std::string_view name);

/// An adapter's tensors without `prefix`, less those that PEFT never loads.
/// A weight of the model has the name that it has there.
std::vector<StoredTensor> readAdapterTensors(const std::filesystem::path &path);

/// The tokens of some trained `rows` in an adapter's `file`, from the config
/// beside it. Refuses any that a table of `tableRows` lacks.
std::vector<int64_t> readTokensOf(const std::filesystem::path &file,
                                  const StoredTensor &rows, int64_t tableRows);

/// The model beneath `source` if that is an adapter, or else `source`.
ModelSource findBaseModel(const ModelSource &source);

} // namespace ftc

#endif // FTC_FORMATS_HUB_PEFT_H
