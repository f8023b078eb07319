//===- Engine.h - One step, and one evaluation ----------------------------===//

#ifndef FTC_RUNTIME_TRAINER_ENGINE_H
#define FTC_RUNTIME_TRAINER_ENGINE_H

#include "runtime/trainer/Task.h"
#include "support/settings/Settings.h"

namespace ftc {

/// What a step or an evaluation found.
struct Measurement {
  /// `loss` first, then the other metrics.
  Json metrics;
  Work work;

  double get(const char *metric) const { return metrics.at(metric); }

  /// A line of metrics.jsonl.
  Json toEvent(const char *kind, int64_t step) const;
};

/// Runs the compiled functions on a task's data. A pending signal ends the work
/// after the current pass, with no result and the weights unchanged.
class Engine {
public:
  Engine(Device &device, Task &task, const Settings &settings,
         int64_t totalSteps);

  /// Computes the gradients of step `step`, which would be update `update`.
  std::optional<Measurement> measureStep(std::span<const size_t> examples,
                                         int64_t step, int64_t update);

  // One of these follows each measured step.
  void applyGradients() { device.run("update"); }
  void discardGradients() { device.zeroAll(Role::Gradient); }

  std::optional<Measurement> evaluate();

private:
  Json readMetrics() const;

  Device &device;
  Task &task;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_ENGINE_H
