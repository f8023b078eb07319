//===- Session.h - What every command starts from -------------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_SESSION_H
#define FTC_RUNTIME_TRAINER_SESSION_SESSION_H

#include "runtime/core/device/Backend.h"
#include "runtime/trainer/checkpoint/Export.h"
#include "runtime/trainer/session/GivenWeights.h"
#include "runtime/trainer/session/Identity.h"
#include "runtime/trainer/session/Options.h"
#include "runtime/trainer/session/RunFolder.h"
#include "runtime/trainer/session/TaskType.h"

namespace ftc {

/// The `Task::getRecord` that came with the weights a command starts from, or
/// null.
Json findEarlierTask(const TaskType &type, const Settings &settings,
                     const Options &options);

/// A compiled recipe with its inputs checked, and a device with no weights yet.
/// The members are in the order that finds cheap mistakes first.
struct Session {
  Session(const FtcProgram &program, const Backend &backend,
          const TaskType &type, const Json &recipe, const Options &options);

  Exporter createExporter() const;

  /// The plan's memory, unless the device has memory of its own.
  std::optional<uint64_t> findPlannedHostBytes() const;

  /// Whether evaluations no longer compare with those of `record`, which is a
  /// manifest or run.json.
  bool evaluatesDifferently(const Json &record) const;

  /// Loads a folder that the exporter wrote.
  void loadExported(const std::filesystem::path &model) const;

  const TaskType &type;
  const Json &recipe;
  const Options &options;
  const Settings settings;
  const Json keptDefaults;
  const Plan plan;
  /// Of the plan document, which fixes the arithmetic.
  const std::string planHash;
  const std::unique_ptr<Device> device;
  const BaseModel base;
  /// The one that `loss.reference` names.
  const std::optional<BaseModel> reference;
  const std::optional<GivenWeights> given;
  const Json earlierTask;
  /// Only training and `eval` need the recipe's data. For others it may be
  /// null.
  const std::unique_ptr<Task> task;
  /// Null for `predict`.
  const std::unique_ptr<TaskFormat> format;
  const Identity identity;
  RunFolder folder;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_SESSION_H
