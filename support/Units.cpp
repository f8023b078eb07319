//===- Units.cpp - Amounts for people to read -----------------------------===//

#include "support/Units.h"

#include <cmath>
#include <fmt/chrono.h>

using namespace ftc;

std::string ftc::formatBytes(uint64_t bytes) {
  auto amount = double(bytes) / 1024;
  for (const char *unit : {"KiB", "MiB", "GiB"}) {
    if (amount < 1024)
      return fmt::format("{:.1f} {}", amount, unit);
    amount /= 1024;
  }
  return fmt::format("{:.1f} TiB", amount);
}

std::string ftc::formatDuration(double seconds) {
  int64_t whole = std::llround(seconds);
  if (whole < 3600)
    return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60,
                     whole % 60);
}

std::string ftc::formatCount(uint64_t count, std::string_view noun) {
  const char *plural =
      noun.ends_with('s') || noun.ends_with("tch") ? "es" : "s";
  return fmt::format("{} {}{}", groupDigits(std::to_string(count)), noun,
                     count == 1 ? "" : plural);
}

std::string ftc::formatDecimal(double number) {
  std::string digits = fmt::format("{}", number);
  return digits.find_first_of(".en") == digits.npos ? digits + ".0" : digits;
}

std::string ftc::groupDigits(std::string digits, char separator, size_t size) {
  for (size_t end = digits.size(); end > size; end -= size)
    digits.insert(end - size, 1, separator);
  return digits;
}

std::string ftc::formatToday() {
  std::time_t seconds = std::time(nullptr);
  std::tm local;
  localtime_r(&seconds, &local);
  return fmt::format("{:%F}", local);
}
