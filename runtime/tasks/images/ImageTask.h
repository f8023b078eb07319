//===- ImageTask.h - Training on images and their masks -------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_IMAGETASK_H
#define FTC_RUNTIME_TASKS_IMAGES_IMAGETASK_H

#include "runtime/trainer/session/Task.h"
#include "support/settings/Settings.h"

namespace ftc {

/// Reads and checks all the data. `shape` is the recipe document's `images`,
/// and `earlier` the task's record that came with the weights, or null.
/// `plannedBytes` is what the plan takes of the host's memory, on a CPU.
std::unique_ptr<Task> createImageTask(const Settings &settings,
                                      const Json &shape, const Json &earlier,
                                      std::optional<uint64_t> plannedBytes);

/// For a model that was trained, whose record is `earlier`.
std::unique_ptr<TaskFormat> createImageFormat(const Settings &settings,
                                              const Json &shape,
                                              const Json &earlier);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_IMAGETASK_H
