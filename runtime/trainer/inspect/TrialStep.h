//===- TrialStep.h - A trainer's part of `ftc verify` ---------------------===//

#ifndef FTC_RUNTIME_TRAINER_INSPECT_TRIALSTEP_H
#define FTC_RUNTIME_TRAINER_INSPECT_TRIALSTEP_H

#include "runtime/core/device/Backend.h"

namespace ftc {

/// A trainer given this and a file takes the trial that the file asks for, and
/// replaces the file with its results. docs/abi.md has the fields.
constexpr std::string_view trialFlag = "--trial-step";

int runTrial(const FtcProgram &program, const Backend &backend,
             const std::filesystem::path &file);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_INSPECT_TRIALSTEP_H
