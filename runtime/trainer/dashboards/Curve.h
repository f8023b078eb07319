//===- Curve.h - A metric's history, in bounded memory --------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_CURVE_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_CURVE_H

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ftc {

/// Keeps every value at first, and then summarizes ever longer stretches.
class Curve {
public:
  struct Stretch {
    int64_t firstStep, lastStep;
    double sum, least, most;
    int64_t count;

    double getStep() const { return double(firstStep + lastStep) / 2; }
    double getMean() const { return sum / double(count); }
    Stretch join(const Stretch &later) const {
      return {firstStep,
              later.lastStep,
              sum + later.sum,
              std::min(least, later.least),
              std::max(most, later.most),
              count + later.count};
    }
  };

  static constexpr size_t mostStretches = 256;

  void add(int64_t step, double value) {
    latest = value;
    sum += value;
    ++count;
    Stretch point{step, step, value, value, value, 1};
    if (!stretches.empty() && stretches.back().count < width) {
      stretches.back() = stretches.back().join(point);
      return;
    }
    if (stretches.size() == mostStretches) {
      for (size_t i = 0; i < mostStretches / 2; ++i)
        stretches[i] = stretches[2 * i].join(stretches[2 * i + 1]);
      stretches.resize(mostStretches / 2);
      width *= 2;
    }
    stretches.push_back(point);
  }

  const std::vector<Stretch> &getStretches() const { return stretches; }
  double getLatest() const { return latest; }
  double getSum() const { return sum; }
  int64_t countValues() const { return count; }

private:
  std::vector<Stretch> stretches;
  /// The values in a full stretch.
  int64_t width = 1;
  double latest = 0, sum = 0;
  int64_t count = 0;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_CURVE_H
