//===- Signals.h - Stopping in good order ---------------------------------===//

#ifndef FTC_RUNTIME_CORE_DISTRIBUTED_SIGNALS_H
#define FTC_RUNTIME_CORE_DISTRIBUTED_SIGNALS_H

namespace ftc {

/// From now on SIGINT, SIGTERM, SIGHUP and SIGUSR1 end the process with
/// 128 + signal.
void exitOnSignals();

/// From now on they are only recorded, for the caller to save and then exit.
void deferSignals();

/// Ends the time of `deferSignals`, and the process too if a signal came.
void stopDeferringSignals();

/// The first signal that was recorded, or 0. Ranks must stop at the same point,
/// so among several it is what they last agreed on.
int getPendingSignal();

/// Every rank learns of any rank's signal, and gets it back.
int agreeOnSignal();

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DISTRIBUTED_SIGNALS_H
