//===- TaskType.h - What the commands need from a kind of data ------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_TASKTYPE_H
#define FTC_RUNTIME_TRAINER_SESSION_TASKTYPE_H

#include "runtime/trainer/session/Task.h"
#include "support/settings/Settings.h"

namespace ftc {

struct Session;

/// The code for a `DataKind`. In all of these, `recipe` is the recipe document,
/// and `earlier` the `Task::getRecord` that came with the weights, or null.
class TaskType {
public:
  virtual ~TaskType() = default;

  /// Refuses settings that no data could make right, and names the scores that
  /// an evaluation adds.
  virtual std::vector<std::string> checkSettings(const Settings &settings,
                                                 const Json &recipe) const = 0;

  /// Refuses what shows at once, since a model may take minutes to fetch.
  virtual void checkBeforeDownloads(const Settings &settings,
                                    const Json &recipe) const = 0;

  /// What the task takes of the host's memory, for steps of so many examples on
  /// one rank, and micro-batches of that size.
  virtual int64_t estimateBytes(const Settings &settings, const Json &recipe,
                                int64_t examples,
                                int64_t microBatchSize) const = 0;

  /// What an exported model's folder keeps of a task's record, or null.
  virtual Json readExportedRecord(const std::filesystem::path &model) const = 0;
  /// The last word on `earlier`, for a command that trains or one that doesn't.
  virtual Json settleRecord(Json earlier, const Settings &settings,
                            bool trains) const {
    return earlier;
  }
  /// Whether `earlier` says how examples enter and leave the model.
  virtual bool recordsFormat(const Json &earlier) const = 0;

  /// Reads and checks all the data. `plannedBytes` is what the plan takes of
  /// the host's memory, on a CPU.
  virtual std::unique_ptr<Task>
  createTask(const Settings &settings, const Json &recipe, const Json &earlier,
             std::optional<uint64_t> plannedBytes) const = 0;
  /// Reads none of the data.
  virtual std::unique_ptr<TaskFormat>
  createFormat(const Settings &settings, const Json &recipe,
               const Json &earlier) const = 0;

  /// The command of that name. Returns the exit status.
  virtual int predict(const Session &session) const {
    refuse("`predict` writes masks, and this recipe's data are not images");
  }
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_TASKTYPE_H
