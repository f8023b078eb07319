//===- Scorecard.h - The table that a self-test prints --------------------===//

#ifndef FTC_RUNTIME_TRAINER_SELFTEST_SCORECARD_H
#define FTC_RUNTIME_TRAINER_SELFTEST_SCORECARD_H

#include <array>
#include <span>
#include <string>
#include <vector>

namespace ftc {

/// The L2 distance, as a share of the L2 norm of `expected`. It is NaN or
/// infinite if any value is.
double measureError(std::span<const float> actual,
                    std::span<const float> expected);

/// Prints each row at once, so a crash shows how far the test came.
class Scorecard {
public:
  Scorecard();

  void expectWithin(std::string_view what, double error, double limit);
  void expect(std::string_view what, bool holds);
  /// For what doesn't apply on this device.
  void skip(std::string_view what) const;

  /// Prints what failed on other ranks and the totals, and gives the exit
  /// status.
  int finish() const;

private:
  void add(std::string_view what, bool holds, const std::string &error,
           const std::string &limit);

  size_t checks = 0;
  /// The error, limit and name of each check that failed.
  std::vector<std::array<std::string, 3>> failures;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SELFTEST_SCORECARD_H
