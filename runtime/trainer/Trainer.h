//===- Trainer.h - The program that ftc compile writes --------------------===//

#ifndef FTC_RUNTIME_TRAINER_TRAINER_H
#define FTC_RUNTIME_TRAINER_TRAINER_H

#include "runtime/core/device/Backend.h"

namespace ftc {

/// Does what the command line asks, and returns the exit status.
int runTrainer(const FtcProgram &program, const Backend &backend, int argc,
               const char *const *argv);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_TRAINER_H
