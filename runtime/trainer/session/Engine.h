//===- Engine.h - One step, and one evaluation ----------------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_ENGINE_H
#define FTC_RUNTIME_TRAINER_SESSION_ENGINE_H

#include "runtime/trainer/session/Monitor.h"

namespace ftc {

/// What a step or an evaluation found.
struct Measurement {
  /// `loss` first, then the other metrics.
  Json metrics;
  Work work;
  /// Of a step: the time spent getting its examples to the device.
  double dataSeconds = 0;

  double get(const char *metric) const { return metrics.at(metric); }

  /// Whether a step's loss and gradient are.
  bool isFinite() const;

  /// A line of metrics.jsonl.
  Json toEvent(const char *kind, int64_t step) const;
};

/// Gives the device the recipe's values, for a run of so many steps.
void setSettingVariables(Device &device, const Settings &settings,
                         int64_t totalSteps);

/// Runs the compiled functions on a task's data. A pending signal ends the work
/// after the current micro-batch, with no result and the weights unchanged.
class Engine {
public:
  Engine(Device &device, Task &task, const Settings &settings,
         int64_t totalSteps);

  /// Takes the step after `progress`, and waits for the device only at its end.
  /// The weights stay as they are unless the result `isFinite`.
  std::optional<Measurement> takeStep(std::span<const size_t> examples,
                                      const Progress &progress);

  std::optional<Measurement> evaluate();

private:
  Json readMetrics() const;

  Device &device;
  Task &task;
  const MetricChoice choice;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_ENGINE_H
