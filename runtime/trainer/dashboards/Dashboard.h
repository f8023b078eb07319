//===- Dashboard.h - Something that shows a run ---------------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_DASHBOARD_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_DASHBOARD_H

#include "support/Json.h"

#include <set>

namespace ftc {

enum class RunState { Running, Complete, Interrupted, Failed };

/// What is known before the first step. It is a copy, for other threads to
/// read.
struct RunFacts {
  struct MemoryPart {
    std::string name;
    uint64_t bytes;
  };

  /// Of an evaluation's file. `extension` is `png` or `csv`.
  std::filesystem::path getEvaluationPath(int64_t step,
                                          std::string_view extension) const {
    return folder / "eval" / fmt::format("step-{}.{}", step, extension);
  }

  std::filesystem::path folder;
  std::string recipe, device;
  /// The summary of the sets, a line for each.
  std::string data;
  /// The metric that decides the best model.
  std::string monitor;
  /// Each key's value, as text.
  std::map<std::string, std::string> settings;
  std::set<std::string> keysThatAffectResult;
  std::vector<MemoryPart> memory;
  int64_t totalSteps = 0;
  /// The steps that were done before this process began.
  int64_t earlierSteps = 0;
};

/// A dashboard reads the run's folder from a thread of its own, so training
/// never waits for one.
class Dashboard {
public:
  virtual ~Dashboard() = default;

  /// Catches up with metrics.jsonl. It is called every so often while the run
  /// goes on, and then once with how it ended. After an exception, the next
  /// call tries again.
  virtual void update(RunState state) = 0;

  /// What to tell the user when `update` has thrown `problem`.
  virtual std::string explain(std::string_view problem, bool isLastTry) const {
    return std::string(problem);
  }
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_DASHBOARD_H
