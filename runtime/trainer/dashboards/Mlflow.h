//===- Mlflow.h - Copying a run to an MLflow server -----------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_MLFLOW_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_MLFLOW_H

#include "runtime/trainer/dashboards/Dashboard.h"
#include "runtime/trainer/dashboards/MlflowServer.h"

namespace ftc {

struct MlflowTarget {
  MlflowServer server;
  std::string experiment, runName;
  /// It takes the place of the experiment's name.
  std::optional<std::string> experimentId;
};

/// metrics.jsonl is the queue, and the server says how much of it has arrived.
/// The run's folder keeps only a random id, which tags the MLflow run. So
/// neither a lost reply nor a resume makes a second run or a second point.
std::unique_ptr<Dashboard> createMlflowRun(const RunFacts &facts,
                                           MlflowTarget target);

/// Makes the next run in the folder a new one on the server too.
void forgetMlflowRun(const std::filesystem::path &runFolder);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_MLFLOW_H
