//===- TextTask.h - Training on packed token sequences --------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_TEXTTASK_H
#define FTC_RUNTIME_TASKS_TEXT_TEXTTASK_H

#include "runtime/tasks/text/LoadData.h"
#include "runtime/trainer/session/Task.h"

namespace ftc {

/// `recipe` is the recipe document.
std::unique_ptr<Task> createTextTask(const Settings &settings,
                                     const Json &recipe, TrainingData data);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_TEXTTASK_H
