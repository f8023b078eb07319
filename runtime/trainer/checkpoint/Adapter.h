//===- Adapter.h - Merging a LoRA adapter into its base -------------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_ADAPTER_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_ADAPTER_H

#include "formats/hub/Peft.h"
#include "runtime/core/device/Device.h"

namespace ftc {

/// Writes the base model with the device's adapter added to it.
void saveMergedModel(const Device &device, const PeftConfig &config,
                     const std::filesystem::path &path, DType dtype,
                     uint64_t seed);

/// Adds the adapter in a file to the parameters.
void mergeAdapterFile(Device &device, const PeftConfig &config,
                      const std::filesystem::path &path);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_ADAPTER_H
