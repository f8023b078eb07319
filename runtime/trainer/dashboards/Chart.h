//===- Chart.h - Curves as SVG --------------------------------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_CHART_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_CHART_H

#include "runtime/trainer/dashboards/Curve.h"

#include <string>

namespace ftc {

struct Chart {
  /// Either may be null, and neither is empty.
  const Curve *training = nullptr, *evaluation = nullptr;
  int64_t totalSteps = 1;
  bool isWide = false;
  /// Lets values that span orders of magnitude have a logarithmic axis.
  bool mayBeLogarithmic = false;

  /// A line through each stretch's mean, in a band from its least to its most.
  std::string draw() const;
};

/// Four significant digits, or a whole number with separators.
std::string formatReading(double value);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_CHART_H
