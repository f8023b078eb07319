//===- Units.h - Measuring time, and amounts for people to read -----------===//

#ifndef FTC_SUPPORT_UNITS_H
#define FTC_SUPPORT_UNITS_H

#include <chrono>
#include <string>

namespace ftc {

class Stopwatch {
public:
  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }
  void restart() { start = Clock::now(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

/// `2.1 GiB`
std::string formatBytes(uint64_t bytes);

/// `0:07` or `1:02:03`
std::string formatDuration(double seconds);

/// `1 step` or `12,000 steps`
std::string formatCount(uint64_t count, std::string_view noun);

/// As Python prints a float: `2.0`, `1e-05` or `inf`.
std::string formatDecimal(double number);

/// Parts `digits` into groups of `size`, counted from the right.
std::string groupDigits(std::string digits, char separator = ',',
                        size_t size = 3);

/// The local date, as `2026-03-01`.
std::string formatToday();

} // namespace ftc

#endif // FTC_SUPPORT_UNITS_H
