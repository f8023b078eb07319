//===- Smoke.h - A short trial of all that a run does ---------------------===//

#ifndef FTC_RUNTIME_TRAINER_LOOP_SMOKE_H
#define FTC_RUNTIME_TRAINER_LOOP_SMOKE_H

#include "runtime/trainer/session/Session.h"

namespace ftc {

/// Shortens the run to two steps, and moves it out of a real run's way.
void prepareSmokeTest(const Json &recipe, Options &options);

/// Follows those steps: reads back what they saved, and fails if it differs.
void finishSmokeTest(Session &session);

/// Clears a folder that holds a smoke test, unless the run starts from it.
void discardSmokeTest(const Session &session);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOOP_SMOKE_H
