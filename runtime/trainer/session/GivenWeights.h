//===- GivenWeights.h - The weights that --init-from names ----------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_GIVENWEIGHTS_H
#define FTC_RUNTIME_TRAINER_SESSION_GIVENWEIGHTS_H

#include "runtime/trainer/checkpoint/Checkpoint.h"
#include "runtime/trainer/session/BaseModel.h"
#include "runtime/trainer/session/Options.h"

namespace ftc {

/// A checkpoint, a model's folder or a safetensors file.
class GivenWeights {
public:
  /// Refuses any other path, and a damaged checkpoint.
  explicit GivenWeights(const Options &options);

  /// Their `source` and `hash`.
  Json identify() const;

  /// Under `--partial`, `base` fills the gaps. Returns the number of updates
  /// behind the optimizer state that was kept, if any was.
  int64_t load(Device &device, const BaseModel &base) const;

  const std::filesystem::path path;

private:
  void loadRole(Device &device, Role role,
                std::span<const std::filesystem::path> sources,
                const ExtraTensors &extras) const;

  const Options &options;
  std::optional<Checkpoint> checkpoint;
  std::vector<std::filesystem::path> files;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_GIVENWEIGHTS_H
