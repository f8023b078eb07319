//===- RunFolder.h - The folder that --out names --------------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_RUNFOLDER_H
#define FTC_RUNTIME_TRAINER_SESSION_RUNFOLDER_H

#include "runtime/trainer/checkpoint/Checkpoint.h"
#include "support/Ownership.h"

namespace ftc {

constexpr const char *reportFileName = "report.html";

class RunFolder {
public:
  explicit RunFolder(const std::filesystem::path &path)
      : path(path), checkpoints(path / "checkpoints") {}
  RunFolder(const RunFolder &) = delete;

  /// Creates the folder and locks it for this process. Refuses one that is in
  /// use, or where a run would overwrite files that no run wrote.
  void claim();

  /// Whether a trainer would go on from what is here, rather than start afresh.
  bool holdsRun() const;

  /// Removes what a run wrote, so that another can start.
  void clear() const;

  /// Makes way for another history, but keeps a best/ that holds any training.
  void setAsideBest() const;

  /// Removes what the evaluations after `step` wrote.
  void removeEvaluationsAfter(int64_t step) const;

  /// The contents of run.json, or null.
  Json readRecord() const;
  void writeRecord(const Json &record) const;

  /// `given`, or else the newest that verifies, or nothing if there are none.
  /// Says which it passes over, and sets those aside if it holds the lock.
  std::optional<Checkpoint>
  findCheckpoint(const std::optional<std::filesystem::path> &given) const;

  /// Fails unless the disk has room for `bytes` more.
  void requireSpace(double bytes) const;

  std::filesystem::path getMetricsPath() const {
    return path / "metrics.jsonl";
  }
  std::filesystem::path getFinalPath() const { return path / "final"; }
  std::filesystem::path getBestPath() const { return path / "best"; }
  /// Without an extension, which is the task's to add.
  std::filesystem::path getEvaluationStem(int64_t step) const {
    return path / "eval" / fmt::format("step-{}", step);
  }

  const std::filesystem::path path;
  const CheckpointStore checkpoints;

private:
  void listEarlierFiles() const;
  /// If the file is named as those of an evaluation are.
  std::optional<int64_t>
  findEvaluatedStep(const std::filesystem::path &file) const;

  std::filesystem::path getRecordPath() const { return path / "run.json"; }

  std::optional<FolderClaim> lock;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_RUNFOLDER_H
