//===- Checkpoint.h - All that an exact resume needs ----------------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_CHECKPOINT_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_CHECKPOINT_H

#include "runtime/core/device/Device.h"

namespace ftc {

/// A folder of weights, optimizer state and a manifest; see docs/formats.md.
class Checkpoint {
public:
  /// Reads only the manifest, and refuses one of a newer format.
  explicit Checkpoint(std::filesystem::path folder);

  /// `contents` is an object, whose fields join the manifest.
  static void write(const std::filesystem::path &folder,
                    const VariableSource &source, int64_t sequence,
                    const Json &contents);

  /// Reads every file, and says what is wrong if anything is.
  std::optional<std::string> findDamage() const;

  void loadParameters(Device &device) const;
  void loadOptimizerState(Device &device) const;
  std::filesystem::path getOptimizerFile() const;
  /// The manifest among them.
  std::vector<std::filesystem::path> listFiles() const;

  /// Its place in the order of saving, or 0 if the manifest is damaged.
  int64_t sequence() const;

  std::filesystem::path folder;
  /// Null if it is damaged.
  Json manifest;
};

/// The `checkpoints` folder of a run.
class CheckpointStore {
public:
  explicit CheckpointStore(std::filesystem::path folder)
      : folder(std::move(folder)) {}

  /// The newest first.
  std::vector<Checkpoint> list() const;

  struct Damaged {
    std::filesystem::path folder;
    std::string reason;
  };

  /// The newest that verifies. Those passed over are added to `damaged`.
  std::optional<Checkpoint> findNewest(std::vector<Damaged> &damaged) const;

  /// Renames a checkpoint, so that it never again counts as one.
  static void setAside(const Damaged &checkpoint);

  std::filesystem::path getPath(int64_t step) const {
    return folder / fmt::format("step-{}", step);
  }

  /// Writes `step-N`, and only then removes all but the newest `keep` and the
  /// one whose step `contents` gives as `progress.best_checkpoint`.
  std::filesystem::path save(const VariableSource &source, int64_t step,
                             const Json &contents,
                             std::optional<int64_t> keep) const;

  const std::filesystem::path folder;

private:
  /// Spares a run that keeps every checkpoint from reading them all at each
  /// save.
  mutable int64_t lastSequence = 0;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_CHECKPOINT_H
