//===- TextTask.h - Training on packed token sequences --------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_TEXTTASK_H
#define FTC_RUNTIME_TASKS_TEXT_TEXTTASK_H

#include "runtime/trainer/session/Task.h"
#include "support/settings/Settings.h"

namespace ftc {

/// Reads and checks all the data. `recipe` is the recipe document.
std::unique_ptr<Task> createTextTask(const Settings &settings,
                                     const Json &recipe,
                                     std::optional<uint64_t> plannedBytes);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_TEXTTASK_H
