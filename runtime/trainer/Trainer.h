//===- Trainer.h - The program that ftc compile writes --------------------===//

#ifndef FTC_RUNTIME_TRAINER_TRAINER_H
#define FTC_RUNTIME_TRAINER_TRAINER_H

#include "runtime/core/device/Backend.h"
#include "runtime/trainer/selftest/SelfTest.h"
#include "runtime/trainer/session/TaskType.h"

namespace ftc {

/// What a trainer's `main` puts together.
struct TrainerParts {
  const FtcProgram &program;
  Backend backend;
  const TaskType &(*getTaskType)(const Settings &);
  DeviceCheck checkDevice = nullptr;
};

/// Does what the command line asks, and returns the exit status.
int runTrainer(const TrainerParts &parts, int argc, const char *const *argv);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_TRAINER_H
