//===- LossScaler.h - Keeping f16 gradients within range ------------------===//

#ifndef FTC_RUNTIME_TRAINER_LOOP_LOSSSCALER_H
#define FTC_RUNTIME_TRAINER_LOOP_LOSSSCALER_H

#include "runtime/trainer/session/Progress.h"

namespace ftc {

/// The rule that moves `Progress::lossScale`; see docs/precision.md.
class LossScaler {
public:
  /// Refuses bounds that conflict, and notes each key that has no effect.
  explicit LossScaler(const Settings &settings);

  /// False for any precision but f16.
  bool isActive() const { return active; }

  /// Gives a new run its scale, and fits a resumed run's to the settings.
  void start(Progress &progress) const;

  /// Counts an applied step, and doubles the scale after a window of them.
  void countGoodStep(Progress &progress) const;

  /// Halves the scale after an overflow, unless it can go no lower.
  bool lower(Progress &progress) const;

  /// Why `lower` failed, and which key to change.
  std::string explainLimit() const;

private:
  bool active, isFixed;
  /// All three are the same for a fixed scale.
  double initial = 1, least = 1, most = 1;
  int64_t window = 1;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOOP_LOSSSCALER_H
