//===- Dashboards.h - All that follows a run's metrics --------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_DASHBOARDS_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_DASHBOARDS_H

#include <cstdint>
#include <memory>
#include <string>

namespace ftc {

struct Session;

/// report.html, and what `log.tensorboard` and `log.mlflow` ask for.
class Dashboards {
public:
  /// Refuses a `log.mlflow` that can't work. Nothing is written yet.
  Dashboards(const Session &session, int64_t totalSteps, std::string monitor);

  /// A run that was started and not finished is shown as failed.
  ~Dashboards();

  /// metrics.jsonl must be open, with the events up to `step` that stand.
  /// Unless the run `continues` in its folder, earlier dashboards are dropped.
  void start(int64_t step, bool continues);

  /// Waits for the last updates, but only some seconds for a server.
  void finish(bool isComplete);

  /// For a run that is already complete: sends a server what it lacks, however
  /// long that takes, and writes the event file.
  void catchUp();

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_DASHBOARDS_H
