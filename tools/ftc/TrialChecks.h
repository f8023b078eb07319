//===- TrialChecks.h - Whether two trainers took the same step ------------===//

#ifndef FTC_TOOLS_FTC_TRIALCHECKS_H
#define FTC_TOOLS_FTC_TRIALCHECKS_H

#include "support/Json.h"

#include <vector>

namespace ftc {

struct TrialCheck {
  std::string what;
  /// Both are shares of the expected value.
  double error, limit;

  bool holds() const { return error <= limit; }
};

/// How far to move the reference's weights, as a share of each, to see how much
/// this precision's rounding may change its results.
double getRoundingShake(std::string_view precision);

/// Takes the results of two trials, the reference's with those `shaken`. Among
/// parameters, it gives the worst, or the worst few if they fail.
std::vector<TrialCheck> compareTrials(const Json &actual, const Json &expected,
                                      std::string_view precision);

TrialCheck readDifferences(const Json &trial);

} // namespace ftc

#endif // FTC_TOOLS_FTC_TRIALCHECKS_H
