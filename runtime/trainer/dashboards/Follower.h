//===- Follower.h - The thread that updates a dashboard -------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_FOLLOWER_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_FOLLOWER_H

#include "runtime/trainer/dashboards/Dashboard.h"

#include <condition_variable>
#include <thread>

namespace ftc {

/// Turns whatever goes wrong into one warning, and tries again, less and less
/// often.
class Follower {
public:
  /// Given a `state` that is an end, it updates only once.
  Follower(std::unique_ptr<Dashboard> dashboard, RunState state);

  /// Waits for the last update.
  ~Follower();

  /// Asks for the last update. Only the first call counts.
  void end(RunState outcome);

private:
  void follow();
  /// False if that failed.
  bool tryUpdate(RunState now);

  std::unique_ptr<Dashboard> dashboard;
  std::mutex mutex;
  std::condition_variable ended;
  RunState state;
  bool hasWarned = false;
  std::thread thread;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_FOLLOWER_H
