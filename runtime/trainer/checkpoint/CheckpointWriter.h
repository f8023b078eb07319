//===- CheckpointWriter.h - Saving while training goes on -----------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_CHECKPOINTWRITER_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_CHECKPOINTWRITER_H

#include "runtime/trainer/checkpoint/Checkpoint.h"
#include "support/Machine.h"

#include <future>

namespace ftc {

/// Saves one checkpoint at a time. A device with its own memory is copied to
/// the host, and the copy is written by another thread. The CPU's memory is all
/// planned for, so its checkpoints are written at once.
///
/// Every member throws what went wrong with an earlier checkpoint.
class CheckpointWriter {
public:
  CheckpointWriter(const CheckpointStore &store, std::optional<int64_t> keep,
                   uint64_t (*getSpareBytes)() = getSpareMemoryBytes)
      : store(store), keep(keep), getSpareBytes(getSpareBytes) {}
  CheckpointWriter(const CheckpointWriter &) = delete;

  /// Returns, once the device is free to change, where the checkpoint will be.
  std::filesystem::path begin(const Device &device, int64_t step,
                              Json contents);

  /// Does not wait.
  void poll();

  /// Waits until the last checkpoint is on the disk.
  void finish();

private:
  /// Null if the host lacks the memory.
  std::unique_ptr<VariableSource> takeSnapshot(const Device &device);

  const CheckpointStore &store;
  std::optional<int64_t> keep;
  uint64_t (*getSpareBytes)();
  bool notedLackOfMemory = false;
  /// Its destructor waits, so a run that fails still keeps this checkpoint.
  std::future<void> writing;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_CHECKPOINTWRITER_H
