//===- Constant.cpp - Constants and their operators -----------------------===//

#include "support/syntax/Constant.h"

#include "support/Units.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ftc {

std::optional<double> Constant::number() const {
  if (const auto *integer = as<int64_t>())
    return static_cast<double>(*integer);
  if (const auto *decimal = as<double>())
    return *decimal;
  return std::nullopt;
}

std::optional<int64_t> Constant::integer() const {
  if (const auto *integer = as<int64_t>())
    return *integer;
  const auto *decimal = as<double>();
  if (decimal && std::abs(*decimal) < 0x1p63 &&
      *decimal == std::trunc(*decimal))
    return static_cast<int64_t>(*decimal);
  return std::nullopt;
}

std::optional<std::string> Constant::text() const {
  if (const auto *string = as<std::string>())
    return *string;
  if (const auto *word = as<Word>())
    return word->text;
  return std::nullopt;
}

std::string quoteString(std::string_view text) {
  constexpr std::string_view meant = "\n\r\t\"\\";
  constexpr std::string_view written = "nrt\"\\";
  std::string quoted = "\"";
  for (char c : text) {
    size_t index = meant.find(c);
    if (index == std::string_view::npos)
      quoted += c;
    else
      quoted += {'\\', written[index]};
  }
  return quoted + '"';
}

static std::string printQuantity(const Quantity &quantity) {
  constexpr std::array units = {" B", " s", " epoch", "%"};
  return fmt::format("{:.15g}{}", quantity.amount,
                     units[static_cast<size_t>(quantity.unit)]);
}

std::string Constant::str() const {
  if (const auto *flag = as<bool>())
    return *flag ? "true" : "false";
  if (const auto *whole = as<int64_t>())
    return std::to_string(*whole);
  if (const auto *decimal = as<double>())
    return formatDecimal(*decimal);
  if (const auto *string = as<std::string>())
    return quoteString(*string);
  if (const auto *word = as<Word>())
    return word->text;
  if (const auto *quantity = as<Quantity>())
    return printQuantity(*quantity);
  std::string items;
  if (const auto *map = as<Map>()) {
    for (const auto &[name, item] : *map)
      items +=
          fmt::format("{} {} = {}", items.empty() ? "" : ",", name, item.str());
    return "{" + items + " }";
  }
  for (const Constant &item : std::get<List>(value))
    items += (items.empty() ? "" : ", ") + item.str();
  return "[" + items + "]";
}

bool Constant::equals(const Constant &other) const {
  if (number() && other.number())
    return number() == other.number();
  if (text() && other.text())
    return text() == other.text();
  return str() == other.str();
}

static std::optional<Constant> applyToIntegers(std::string_view op, int64_t a,
                                               int64_t b) {
  int64_t result = 0;
  bool overflows = false;
  if (op == "+") {
    overflows = __builtin_add_overflow(a, b, &result);
  } else if (op == "-") {
    overflows = __builtin_sub_overflow(a, b, &result);
  } else if (op == "*") {
    overflows = __builtin_mul_overflow(a, b, &result);
  } else if (op == "**" && b >= 0 && b < 64) {
    for (result = 1; b > 0 && !overflows; --b)
      overflows = __builtin_mul_overflow(result, a, &result);
  } else if ((op == "//" || op == "%") && b > 0) {
    bool roundsUp = a % b < 0;
    result = op == "//" ? a / b - roundsUp : a % b + (roundsUp ? b : 0);
  } else {
    return std::nullopt;
  }
  if (overflows)
    refuse("this is too large for an integer");
  return Constant{result};
}

static std::optional<Constant> applyToNumbers(std::string_view op, double a,
                                              double b) {
  if (b == 0 && (op == "/" || op == "//" || op == "%"))
    refuse("this divides by zero");
  using Rule = Constant (*)(double, double);
  static const std::pair<std::string_view, Rule> rules[] = {
      {"+", [](double a, double b) { return Constant{a + b}; }},
      {"-", [](double a, double b) { return Constant{a - b}; }},
      {"*", [](double a, double b) { return Constant{a * b}; }},
      {"/", [](double a, double b) { return Constant{a / b}; }},
      {"//", [](double a, double b) { return Constant{std::floor(a / b)}; }},
      {"%",
       [](double a, double b) { return Constant{a - b * std::floor(a / b)}; }},
      {"**", [](double a, double b) { return Constant{std::pow(a, b)}; }},
      {"<", [](double a, double b) { return Constant{a < b}; }},
      {"<=", [](double a, double b) { return Constant{a <= b}; }},
      {">", [](double a, double b) { return Constant{a > b}; }},
      {">=", [](double a, double b) { return Constant{a >= b}; }}};
  for (const auto &[name, rule] : rules) {
    if (name != op)
      continue;
    Constant result = rule(a, b);
    if (std::isnan(result.number().value_or(0)))
      refuse("the result is not a number");
    return result;
  }
  return std::nullopt;
}

/// Like quantities add, and a number scales one.
static std::optional<Constant>
applyToQuantities(std::string_view op, const Constant &a, const Constant &b) {
  const auto *left = a.as<Quantity>();
  const auto *right = b.as<Quantity>();
  bool adds =
      left && right && left->unit == right->unit && (op == "+" || op == "-");
  bool scales = (left && b.number() && (op == "*" || op == "/")) ||
                (right && a.number() && op == "*");
  if (!adds && !scales)
    return std::nullopt;
  Constant amount = *applyToNumbers(op, left ? left->amount : *a.number(),
                                    right ? right->amount : *b.number());
  return Constant{Quantity{*amount.number(), (left ? left : right)->unit}};
}

static std::optional<Constant>
applyBinary(std::string_view op, const Constant &a, const Constant &b) {
  if (op == "==" || op == "!=")
    return Constant{a.equals(b) == (op == "==")};
  if (a.as<int64_t>() && b.as<int64_t>())
    if (auto result = applyToIntegers(op, *a.integer(), *b.integer()))
      return result;
  if (a.number() && b.number())
    return applyToNumbers(op, *a.number(), *b.number());
  if (op == "+" && a.as<std::string>() && b.as<std::string>()) {
    constexpr size_t longest = 1 << 20;
    if (a.text()->size() + b.text()->size() > longest)
      refuse("this string is too long");
    return Constant{*a.text() + *b.text()};
  }
  return applyToQuantities(op, a, b);
}

Constant applyOperator(std::string_view op,
                       const std::vector<Constant> &operands) {
  const Constant &first = operands.front();
  if (operands.size() == 1) {
    if (op == "not" && first.as<bool>())
      return {!*first.as<bool>()};
    if (op == "-")
      if (auto result = applyBinary("*", {int64_t{-1}}, first))
        return *result;
    refuse("'{}' doesn't apply to {}", op, first.str());
  }
  if (auto result = applyBinary(op, first, operands.back()))
    return *result;
  refuse("'{}' doesn't apply to {} and {}{}", op, first.str(),
         operands.back().str(),
         first.as<Word>() && first.text() != "none"
             ? "; put text between double quotes"
             : "");
}

} // namespace ftc
