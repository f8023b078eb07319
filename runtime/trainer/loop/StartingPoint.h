//===- StartingPoint.h - Whether a run starts, goes on or is over ---------===//

#ifndef FTC_RUNTIME_TRAINER_LOOP_STARTINGPOINT_H
#define FTC_RUNTIME_TRAINER_LOOP_STARTINGPOINT_H

#include "runtime/trainer/session/Session.h"

namespace ftc {

struct StartingPoint {
  bool isComplete = false;
  /// Empty for a fresh start.
  std::optional<Checkpoint> checkpoint;
};

/// Claims the run's folder, and refuses to mix two runs in it. Every rank gets
/// the same answer.
StartingPoint chooseStartingPoint(Session &session);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOOP_STARTINGPOINT_H
