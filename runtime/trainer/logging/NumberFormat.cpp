//===- NumberFormat.cpp - Python's format specs, for numbers --------------===//

#include "runtime/trainer/logging/NumberFormat.h"

#include "support/Units.h"
#include "support/Utf8.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

using namespace ftc;

static bool isOneOf(char c, std::string_view choices) {
  return choices.find(c) != choices.npos;
}

/// Takes the first character of `text` if it is one of `choices`.
static char takeOneOf(std::string_view &text, std::string_view choices) {
  if (text.empty() || !isOneOf(text.front(), choices))
    return 0;
  char c = text.front();
  text.remove_prefix(1);
  return c;
}

/// Takes up to three digits.
static std::optional<int> takeNumber(std::string_view &text) {
  std::optional<int> number;
  for (int i = 0; i < 3; ++i)
    if (char digit = takeOneOf(text, "0123456789"))
      number = number.value_or(0) * 10 + (digit - '0');
  return number;
}

std::optional<NumberFormat> NumberFormat::parse(std::string_view spec) {
  NumberFormat result;
  size_t fillBytes = 1;
  while (fillBytes < spec.size() && isContinuationByte(spec[fillBytes]))
    ++fillBytes;
  if (fillBytes < spec.size() && isOneOf(spec[fillBytes], "<>=^")) {
    result.fill = spec.substr(0, fillBytes);
    spec.remove_prefix(fillBytes);
  }
  result.align = takeOneOf(spec, "<>=^");
  result.sign = takeOneOf(spec, "+- ");
  result.dropsNegativeZero = takeOneOf(spec, "z");
  result.alternate = takeOneOf(spec, "#");
  bool padsWithZeros = takeOneOf(spec, "0");
  if (result.fill.empty())
    result.fill = padsWithZeros ? "0" : " ";
  if (!result.align)
    result.align = padsWithZeros ? '=' : '>';
  result.width = takeNumber(spec).value_or(0);
  result.grouping = takeOneOf(spec, ",_");
  if (takeOneOf(spec, ".") && !(result.precision = takeNumber(spec)))
    return std::nullopt;
  result.type = takeOneOf(spec, "bdoxXeEfFgG%");
  return spec.empty() ? std::optional(result) : std::nullopt;
}

bool NumberFormat::accepts(const FormatValue &value) const {
  if (isOneOf(type, "eEfFgG%"))
    return true;
  if (std::holds_alternative<double>(value))
    return !type;
  return !precision && !dropsNegativeZero &&
         !(grouping == ',' && isOneOf(type, "boxX"));
}

/// `value` to so many significant digits, with an exponent if that is under -4
/// or at least `switchAt`.
static std::string formatSignificant(double value, int digits, int switchAt,
                                     bool keepsZeros) {
  std::string text = fmt::format("{:.{}e}", value, digits - 1);
  int exponent = std::stoi(text.substr(text.find('e') + 1));
  if (exponent >= -4 && exponent < switchAt)
    text = fmt::format("{:.{}f}", value, std::max(digits - 1 - exponent, 0));
  size_t end = std::min(text.find('e'), text.size());
  if (keepsZeros || text.find('.') == text.npos)
    return text;
  size_t last = text.find_last_not_of('0', end - 1);
  size_t kept = text[last] == '.' ? last : last + 1;
  return text.erase(kept, end - kept);
}

std::string NumberFormat::formatFloat(double value) const {
  double size = std::fabs(value) * (type == '%' ? 100 : 1);
  int places = precision.value_or(6), digits = std::max(places, 1);
  std::string text;
  if (!std::isfinite(size))
    text = std::isnan(size) ? "nan" : "inf";
  else if (isOneOf(type, "fF%"))
    text = fmt::format("{:.{}f}", size, places);
  else if (isOneOf(type, "eE"))
    text = fmt::format("{:.{}e}", size, places);
  else if (type || precision)
    text =
        formatSignificant(size, digits, type ? digits : digits - 1, alternate);
  else
    text = fmt::format("{}", size);

  size_t whole = std::min(text.find_first_not_of("0123456789"), text.size());
  if (!type && whole == text.size())
    text += ".0";
  if (alternate && whole > 0 && text.find('.') == text.npos)
    text.insert(whole, ".");
  bool isZero = text.find_first_not_of("0.") >= text.find('e');
  bool isNegative = std::signbit(value) && !std::isnan(value) &&
                    !(dropsNegativeZero && isZero);
  return layOut(isNegative ? "-" : "", text.substr(0, whole),
                text.substr(whole) + (type == '%' ? "%" : ""));
}

std::string NumberFormat::formatInteger(int64_t value) const {
  uint64_t size = value < 0 ? -uint64_t(value) : value;
  std::string prefix = value < 0 ? "-" : "";
  if (alternate && isOneOf(type, "boxX"))
    prefix += {'0', type};
  std::string spec = fmt::format("{{:{}}}", type ? type : 'd');
  return layOut(prefix, fmt::vformat(spec, fmt::make_format_args(size)), "");
}

std::string NumberFormat::layOut(std::string prefix, std::string digits,
                                 const std::string &rest) const {
  if (isOneOf(sign, "+ ") && !prefix.starts_with('-'))
    prefix.insert(0, 1, sign);
  auto join = [&] {
    size_t size = isOneOf(type, "boxX") ? 4 : 3;
    return prefix + (grouping ? groupDigits(digits, grouping, size) : digits) +
           rest;
  };
  // Leading zeros get separators too.
  while (fill == "0" && align == '=' && !digits.empty() &&
         join().size() < width)
    digits.insert(0, "0");
  std::string text = join();
  if (isOneOf(type, "EFG"))
    std::ranges::transform(text, text.begin(), ::toupper);

  size_t padding = width - std::min(width, text.size());
  size_t before = align == '<' ? 0 : align == '^' ? padding / 2 : padding;
  for (size_t i = 0; i < padding; ++i)
    text.insert(i >= before    ? text.size()
                : align == '=' ? prefix.size()
                               : 0,
                fill);
  return text;
}

std::string NumberFormat::format(const FormatValue &value) const {
  if (const auto *number = std::get_if<double>(&value))
    return formatFloat(*number);
  int64_t integer = std::get<int64_t>(value);
  return isOneOf(type, "eEfFgG%") ? formatFloat(double(integer))
                                  : formatInteger(integer);
}
