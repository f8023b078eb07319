//===- CheckpointWriter.cpp - Saving while training goes on ---------------===//

#include "runtime/trainer/checkpoint/CheckpointWriter.h"

#include "runtime/trainer/checkpoint/Transfer.h"
#include "support/Console.h"
#include "support/Units.h"

using namespace ftc;

/// The share of the host's spare memory that a snapshot may take.
constexpr double mostSnapshotShare = 0.8;

static uint64_t countSnapshotBytes(const Plan &plan) {
  return countSavedBytes(plan, Role::Parameter) +
         countSavedBytes(plan, Role::State);
}

namespace {
/// The parameters and optimizer state of one moment, in the host's memory.
class Snapshot final : public VariableSource {
public:
  explicit Snapshot(const Device &device)
      : VariableSource(device.plan),
        bytes(
            std::make_unique_for_overwrite<char[]>(countSnapshotBytes(plan))) {
    char *next = bytes.get();
    for (Role role : {Role::Parameter, Role::State}) {
      for (const Variable &variable : plan.withRole(role)) {
        device.download(variable, 0, variable.elements(), variable.dtype, next);
        places[variable.name] = next;
        next += variable.elements() * getByteWidth(variable.dtype);
      }
    }
  }

  void download(const Variable &variable, size_t first, size_t count,
                DType type, void *values) const override {
    size_t skipped = first * getByteWidth(variable.dtype);
    convertFloats(variable.dtype, places.at(variable.name) + skipped, type,
                  values, count);
  }

private:
  std::unique_ptr<char[]> bytes;
  std::map<std::string_view, const char *> places;
};
} // namespace

std::unique_ptr<VariableSource>
CheckpointWriter::takeSnapshot(const Device &device) {
  uint64_t bytes = countSnapshotBytes(device.plan);
  try {
    if (double(bytes) <= mostSnapshotShare * double(getSpareBytes()))
      return std::make_unique<Snapshot>(device);
  } catch (const std::bad_alloc &) {
    // Some limits, such as `ulimit -v`, show only in this way.
  }
  if (!std::exchange(notedLackOfMemory, true))
    say("note: training pauses while a checkpoint is written, since the host "
        "cannot spare {} for a copy of it",
        formatBytes(bytes));
  return nullptr;
}

std::filesystem::path CheckpointWriter::begin(const Device &device,
                                              int64_t step, Json contents) {
  finish();
  std::unique_ptr<VariableSource> snapshot =
      device.hasOwnMemory() ? takeSnapshot(device) : nullptr;
  if (!snapshot)
    return store.save(device, step, contents, keep);
  // As an argument, the snapshot is freed as soon as it has been written.
  auto write = [this, step](std::unique_ptr<VariableSource> source,
                            const Json &contents) {
    store.save(*source, step, contents, keep);
  };
  writing = std::async(std::launch::async, write, std::move(snapshot),
                       std::move(contents));
  return store.getPath(step);
}

void CheckpointWriter::poll() {
  if (writing.valid() &&
      writing.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    writing.get();
}

void CheckpointWriter::finish() {
  if (writing.valid())
    writing.get();
}
