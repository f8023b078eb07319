//===- Replay.h - Finds where a step stops being finite -------------------===//

#ifndef FTC_RUNTIME_TRAINER_INSPECT_REPLAY_H
#define FTC_RUNTIME_TRAINER_INSPECT_REPLAY_H

#include "runtime/trainer/session/Engine.h"

namespace ftc {

/// Runs the task's last step again, which was not finite and so not applied,
/// and prints the first op, line and example at fault. It changes no weight,
/// and leaves the gradients zero.
void replayFault(Device &device, Task &task, const Measurement &step,
                 int64_t number);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_INSPECT_REPLAY_H
