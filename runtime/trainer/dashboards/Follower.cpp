//===- Follower.cpp - The thread that updates a dashboard -----------------===//

#include "runtime/trainer/dashboards/Follower.h"

#include "support/Console.h"

using namespace ftc;

Follower::Follower(std::unique_ptr<Dashboard> dashboard, RunState state)
    : dashboard(std::move(dashboard)), state(state),
      thread([this] { follow(); }) {}

Follower::~Follower() {
  end(RunState::Failed);
  thread.join();
}

void Follower::end(RunState outcome) {
  std::lock_guard lock(mutex);
  if (state == RunState::Running)
    state = outcome;
  ended.notify_one();
}

bool Follower::tryUpdate(RunState now) {
  try {
    dashboard->update(now);
    hasWarned = false;
    return true;
  } catch (const std::exception &error) {
    bool isLastTry = now != RunState::Running;
    if (!std::exchange(hasWarned, true) || isLastTry)
      say("warning: {}", dashboard->explain(error.what(), isLastTry));
    return false;
  }
}

void Follower::follow() {
  constexpr std::chrono::seconds usualPause(1), longestPause(30);
  auto hasEnded = [&] { return state != RunState::Running; };
  std::chrono::seconds pause = usualPause, nextPause = usualPause;
  std::unique_lock lock(mutex);
  while (!hasEnded()) {
    lock.unlock();
    bool succeeded = tryUpdate(RunState::Running);
    pause = succeeded ? usualPause : nextPause;
    nextPause = succeeded ? usualPause : std::min(2 * pause, longestPause);
    lock.lock();
    ended.wait_for(lock, pause, hasEnded);
  }
  RunState outcome = state;
  lock.unlock();
  tryUpdate(outcome);
}
