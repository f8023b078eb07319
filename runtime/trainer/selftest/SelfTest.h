//===- SelfTest.h - Checks a trainer on the device that it finds ----------===//

#ifndef FTC_RUNTIME_TRAINER_SELFTEST_SELFTEST_H
#define FTC_RUNTIME_TRAINER_SELFTEST_SELFTEST_H

#include "runtime/core/device/Device.h"
#include "support/settings/Settings.h"

namespace ftc {

class Scorecard;
class SyntheticStep;

/// A back end's own part of `self-test`, or null.
using DeviceCheck = void (*)(SyntheticStep &, Scorecard &);

/// Prints a table of the back end's own checks, and then of those that every
/// device passes. Returns the exit status.
int runSelfTest(Device &device, DeviceCheck checkDevice,
                const Settings &settings, const Json &recipe);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SELFTEST_SELFTEST_H
