//===- RunSettings.h - The settings that a command runs with --------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_RUNSETTINGS_H
#define FTC_RUNTIME_TRAINER_SESSION_RUNSETTINGS_H

#include "runtime/trainer/session/Options.h"

namespace ftc {

/// Refuses a `--set` or an environment variable that contradicts the DeepSpeed
/// file that was compiled.
void checkDeepSpeedValues(const Settings &settings, const Json &recipe);

/// The defaults that the run began with and a new run no longer gets, from each
/// key to its value in a recipe's syntax.
Json findKeptDefaults(const Options &options);

/// The recipe's settings under the command line's, with the defaults and the
/// template's date of the day on which the run began.
Settings readRunSettings(const Json &recipe, const Options &options);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_RUNSETTINGS_H
