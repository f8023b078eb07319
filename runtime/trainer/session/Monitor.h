//===- Monitor.h - The metric that decides what is best -------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_MONITOR_H
#define FTC_RUNTIME_TRAINER_SESSION_MONITOR_H

#include "runtime/trainer/session/Progress.h"
#include "runtime/trainer/session/Task.h"

namespace ftc {

/// NaN for a metric that isn't there, or that JSON turned into null.
double getMetric(const Json &event, const std::string &name);

/// What an evaluation can report, and the part that `eval.metrics` asks for.
class MetricChoice {
public:
  /// Refuses a name that no evaluation has.
  MetricChoice(const Settings &settings, const Plan &plan, const Task &task);
  MetricChoice(const Settings &settings,
               const std::vector<std::string> &compiled,
               const std::vector<std::string> &scores);

  /// Refuses an `eval.monitor` that is not chosen, or has no evident direction.
  void checkMonitor(const Settings &settings) const;

  /// Joins the compiled metrics and the task's scores, less those not chosen.
  Json select(const Json &metrics, const Json &scores) const;

  /// `loss` is always the first.
  std::vector<std::string> names;

private:
  std::vector<std::string> dropped;
};

/// The rules that move the best evaluation and the droughts of `Progress`.
class Monitor {
public:
  /// Refuses a metric that is unknown or has no evident direction, and notes
  /// each key that has no effect.
  Monitor(const Settings &settings, const Plan &plan, const Task &task);

  /// Takes in an evaluation, and says whether it is the best so far.
  bool observe(const Json &event, Progress &progress) const;

  bool isOutOfPatience(const Progress &progress) const {
    return patience && progress.stopping.evaluations >= *patience;
  }

  /// For when earlier values no longer compare with later ones.
  static void forget(Progress &progress);

  const std::string &getName() const { return metric; }

  /// Such as `the highest dice`.
  std::string describe() const;

private:
  /// Whether `value` beats `reference`, a number or null, by over `margin`.
  bool beats(double value, const Json &reference, double margin) const;
  void extend(Plateau &plateau, double value, double margin) const;

  std::string metric;
  bool maximizes = false;
  std::optional<int64_t> patience, plateauPatience;
  double minDelta;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_MONITOR_H
