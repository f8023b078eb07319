//===- SelfTest.h - Checks a trainer on the device that it finds ----------===//

#ifndef FTC_RUNTIME_TRAINER_SELFTEST_SELFTEST_H
#define FTC_RUNTIME_TRAINER_SELFTEST_SELFTEST_H

#include "runtime/core/device/Backend.h"
#include "support/settings/Settings.h"

namespace ftc {

/// Prints a table of the back end's own checks, and then of those that every
/// device passes. Returns the exit status.
int runSelfTest(Device &device, const Backend &backend,
                const Settings &settings, const Json &recipe);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SELFTEST_SELFTEST_H
