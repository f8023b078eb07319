//===- TaskTypes.h - The code for each kind of data -----------------------===//

#ifndef FTC_RUNTIME_TASKS_TASKTYPES_H
#define FTC_RUNTIME_TASKS_TASKTYPES_H

#include "runtime/trainer/session/TaskType.h"

namespace ftc {

/// That of `data.kind`.
const TaskType &getTaskType(const Settings &settings);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TASKTYPES_H
