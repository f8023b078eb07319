//===- Signals.h - Stopping in good order ---------------------------------===//

#ifndef FTC_RUNTIME_TRAINER_SIGNALS_H
#define FTC_RUNTIME_TRAINER_SIGNALS_H

namespace ftc {

/// From now on SIGINT, SIGTERM and SIGHUP end the process with 128 + signal.
void exitOnSignals();

/// From now on they are only recorded, for the caller to save and then exit.
void deferSignals();

/// The first signal that was recorded, or 0.
int getPendingSignal();

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SIGNALS_H
