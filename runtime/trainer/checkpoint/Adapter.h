//===- Adapter.h - Exporting an adapter, and merging it into its base -----===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_ADAPTER_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_ADAPTER_H

#include "formats/hub/Peft.h"
#include "runtime/trainer/checkpoint/Weights.h"

#include <set>

namespace ftc {

/// The adapter that a recipe trains.
struct Adapter : PeftConfig {
  ExtraTensors extras;
  /// The weights of the base that came with an earlier adapter, and that only
  /// this one can pass on.
  std::set<std::string> carried;
};

/// Writes the files that PEFT reads.
void saveAdapter(const Device &device, Adapter adapter,
                 const std::filesystem::path &folder, DType dtype,
                 uint64_t seed);

/// Writes the base model with the device's adapter added to it.
void saveMergedModel(const Device &device, const PeftConfig &config,
                     const std::filesystem::path &path, DType dtype,
                     uint64_t seed);

/// Makes the device compute as that file does: it replaces the base, and the
/// adapter adds nothing.
void loadMergedModel(Device &device, const std::filesystem::path &path);

/// Adds the adapter in a file to the parameters.
void mergeAdapterFile(Device &device, const PeftConfig &config,
                      const std::filesystem::path &path,
                      const ExtraTensors &extras);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_ADAPTER_H
