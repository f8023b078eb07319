//===- NumberFormat.h - Python's format specs, for numbers ----------------===//

#ifndef FTC_RUNTIME_TRAINER_LOGGING_NUMBERFORMAT_H
#define FTC_RUNTIME_TRAINER_LOGGING_NUMBERFORMAT_H

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

namespace ftc {

using FormatValue = std::variant<int64_t, double>;

/// `[[fill]align][sign][z][#][0][width][grouping][.precision][type]`
class NumberFormat {
public:
  /// Empty for a spec that is malformed.
  static std::optional<NumberFormat> parse(std::string_view spec);

  /// Whether Python would apply it to a value of this type.
  bool accepts(const FormatValue &value) const;

  std::string format(const FormatValue &value) const;

private:
  std::string formatFloat(double value) const;
  std::string formatInteger(int64_t value) const;
  /// Adds the sign, separators and padding to a number's digits.
  std::string layOut(std::string prefix, std::string digits,
                     const std::string &rest) const;

  std::string fill;
  char align = 0, sign = 0, grouping = 0, type = 0;
  bool dropsNegativeZero = false, alternate = false;
  size_t width = 0;
  std::optional<int> precision;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOGGING_NUMBERFORMAT_H
