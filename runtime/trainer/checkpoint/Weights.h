//===- Weights.h - Matching files' tensors to variables -------------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_WEIGHTS_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_WEIGHTS_H

#include "formats/hub/Hub.h"
#include "formats/safetensors/Safetensors.h"
#include "runtime/core/device/Device.h"

namespace ftc {

/// The tensors that a weight file may hold besides the parameters.
struct ExtraTensors {
  /// Glob patterns.
  std::vector<std::string> ignored;
  /// From a tensor's name to that of the parameter that it must equal.
  std::map<std::string, std::string> tied;

  /// The name of that parameter, also for a tied table's trained rows, or else
  /// `name`.
  std::string untie(const std::string &name) const;
};

/// A model's one safetensors file, or the shards that its index names.
std::vector<std::filesystem::path> findWeightFiles(const ModelSource &source);

/// Fills every variable of a role from the tensor with its short name, which
/// may lack its first part (`transformer.`). Refuses files with tensors
/// missing, misshapen or unexpected, and lists them. A file need not fill the
/// slots for trained rows, and may repeat weights of the base.
void loadVariables(Device &device, Role role,
                   std::span<const std::filesystem::path> files,
                   const ExtraTensors &extras = {});

/// Fills the variables of a role that are a model's weights, or else those that
/// are an adapter's own. `origin` is where the tensors are from.
void loadModel(Device &device, Role role, std::span<const StoredTensor> tensors,
               const std::filesystem::path &origin, const ExtraTensors &extras);
void loadAdapter(Device &device, const std::filesystem::path &file,
                 const ExtraTensors &extras);

/// As `loadVariables`, but leaves alone each variable that no tensor fits, and
/// returns a line for all that didn't match. Refuses files where nothing does.
std::string loadMatchingVariables(Device &device, Role role,
                                  std::span<const std::filesystem::path> files,
                                  const ExtraTensors &extras = {});

/// As `loadVariables`, for the parameters within one layer, whose path the
/// files' names lack. A filter for colour images is fitted to other channels.
void loadLayer(Device &device, Role role, const std::string &path,
               std::span<const std::filesystem::path> files,
               const ExtraTensors &extras);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_WEIGHTS_H
