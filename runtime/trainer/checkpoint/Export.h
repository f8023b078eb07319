//===- Export.h - Writing a Hugging Face folder ---------------------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_EXPORT_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_EXPORT_H

#include "formats/hub/ModelConfig.h"
#include "runtime/trainer/checkpoint/Adapter.h"

namespace ftc {

/// Gathers what goes beside the weights when a run starts, so that its end
/// needs neither the network nor the base model.
class Exporter {
public:
  /// With an `adapter`, the folder is that adapter unless `merges`. The fields
  /// of a `config.json` in `taskFiles` replace those of the config.
  Exporter(Json config, const std::map<std::string, std::string> &taskFiles,
           DType dtype, std::optional<Adapter> adapter = std::nullopt,
           bool merges = false, uint64_t seed = 0,
           const std::optional<OwnModel> &own = std::nullopt);

  /// Creates or replaces `folder`, atomically. A model that is there for its
  /// `evaluation` carries that too.
  void write(const Device &device, const std::filesystem::path &folder,
             const Json &evaluation = nullptr) const;

  /// Whether a folder that was exported still has its weights.
  static bool holdsWeights(const std::filesystem::path &folder);

  /// That evaluation, or null.
  static Json readEvaluation(const std::filesystem::path &folder);

  /// Whether the weights lose bits on their way to the folder.
  bool rounds() const { return getByteWidth(dtype) == 2; }

  uint64_t countBytes(const Plan &plan) const;

private:
  void writeHere(const Device &device, const std::filesystem::path &folder,
                 const Json &evaluation) const;

  DType dtype;
  std::optional<Adapter> adapter;
  bool merges;
  /// For rounding to 16 bits.
  uint64_t seed;
  /// Names and contents.
  std::map<std::string, std::string> files;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_EXPORT_H
