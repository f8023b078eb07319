//===- Timetable.h - When something that recurs is due --------------------===//

#ifndef FTC_RUNTIME_TRAINER_LOOP_TIMETABLE_H
#define FTC_RUNTIME_TRAINER_LOOP_TIMETABLE_H

#include "runtime/trainer/session/Progress.h"
#include "support/Units.h"

namespace ftc {

class Timetable {
public:
  explicit Timetable(std::vector<Interval> intervals)
      : intervals(std::move(intervals)) {}

  bool isNever() const { return intervals.empty(); }

  /// Whether it is due after the step that `progress` has just taken.
  bool isDue(const Progress &progress) const {
    return std::ranges::any_of(intervals, [&](const Interval &interval) {
      if (interval.unit == Interval::Unit::Seconds)
        return sinceDone.seconds() >= interval.amount;
      auto amount = int64_t(interval.amount);
      if (interval.unit == Interval::Unit::Steps)
        return progress.step % amount == 0;
      return progress.position == 0 && progress.epoch % amount == 0;
    });
  }

  /// Time counts from here, so a slow job can't be due again at once.
  void markDone() { sinceDone.restart(); }

  /// About how often it is due in so many steps, counting time as once.
  int64_t estimateCount(int64_t steps, int64_t stepsPerEpoch) const {
    int64_t count = 0;
    for (auto [amount, unit] : intervals) {
      int64_t scale = unit == Interval::Unit::Epochs ? stepsPerEpoch : 1;
      count += unit == Interval::Unit::Seconds
                   ? 1
                   : (steps - 1) / scale / int64_t(amount);
    }
    return count;
  }

private:
  std::vector<Interval> intervals;
  Stopwatch sinceDone;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOOP_TIMETABLE_H
