//===- Evaluate.cpp - Evaluates the value of a key ------------------------===//

#include "support/Suggest.h"
#include "support/syntax/Constant.h"
#include "support/syntax/ExprParser.h"

#include <charconv>
#include <cmath>
#include <cstdlib>

namespace ftc {

using syntax::Expr;
using syntax::refuseAt;

static Constant applyUnit(const Expr &expr, double amount) {
  using enum Quantity::Unit;
  static const std::pair<std::string, Quantity> units[] = {
      {"B", {1, Bytes}},        {"KB", {1e3, Bytes}},
      {"MB", {1e6, Bytes}},     {"GB", {1e9, Bytes}},
      {"TB", {1e12, Bytes}},    {"KiB", {0x1p10, Bytes}},
      {"MiB", {0x1p20, Bytes}}, {"GiB", {0x1p30, Bytes}},
      {"TiB", {0x1p40, Bytes}}, {"s", {1, Seconds}},
      {"sec", {1, Seconds}},    {"second", {1, Seconds}},
      {"min", {60, Seconds}},   {"minute", {60, Seconds}},
      {"h", {3600, Seconds}},   {"hour", {3600, Seconds}},
      {"epoch", {1, Epochs}},   {"%", {1, Percent}}};
  std::vector<std::string> names;
  for (const auto &[name, unit] : units) {
    if (expr.unit == name || (name.size() > 2 && expr.unit == name + "s"))
      return {Quantity{amount * unit.amount, unit.unit}};
    names.push_back(name);
  }
  std::string_view singular = expr.unit;
  singular.remove_suffix(singular.size() > 2 && singular.ends_with('s'));
  std::string hint = didYouMean(singular, names);
  refuseAt(expr.span, "unknown unit '{}'{}", expr.unit,
           hint.empty() ? "; the units are " + quotedList(names) : hint);
}

template <typename Number>
static Constant parseDigits(const Expr &expr) {
  Number number = 0;
  const char *end = expr.text.data() + expr.text.size();
  if (std::from_chars(expr.text.data(), end, number).ec != std::errc())
    refuseAt(expr.span, "this number is out of range");
  return {number};
}

static Constant evaluateNumber(const Expr &expr) {
  bool isInteger = expr.text.find_first_of(".eE") == std::string::npos;
  Constant number =
      isInteger ? parseDigits<int64_t>(expr) : parseDigits<double>(expr);
  bool countsSteps = isInteger && (expr.unit == "step" || expr.unit == "steps");
  if (expr.unit.empty() || countsSteps)
    return number;
  return applyUnit(expr, *number.number());
}

/// Reads a variable's text as a value of the type of `fallback`.
static std::optional<Constant> convertVariable(const std::string &text,
                                               const Constant &fallback) {
  if (fallback.as<std::string>())
    return Constant{text};
  if (text.empty())
    return fallback;
  Constant value;
  try {
    Expr expr = syntax::ExprParser::parseText(text);
    if (!findVariablesSet(expr).empty())
      return std::nullopt;
    value = evaluateConstant(expr);
  } catch (const InputError &) {
    // A default such as `none` says nothing of the type, so text will do.
    return fallback.as<Word>() ? std::optional(Constant{text}) : std::nullopt;
  }
  if (fallback.as<bool>()) {
    if (value.integer() == 0 || value.integer() == 1)
      return Constant{value.integer() == 1};
    return value.as<bool>() ? std::optional(value) : std::nullopt;
  }
  if (fallback.as<int64_t>())
    return value.integer() ? std::optional(Constant{*value.integer()})
                           : std::nullopt;
  if (fallback.as<double>())
    return value.number() ? std::optional(Constant{*value.number()})
                          : std::nullopt;
  return value;
}

static bool isEnvCall(const Expr &expr) {
  return expr.kind == Expr::Kind::Call && expr.operands[0].text == "env";
}

static Constant evaluateCall(const Expr &call) {
  if (!isEnvCall(call))
    refuseAt(call.span, "the only function that a key can call is env");
  if (call.operands.size() != 3 || call.operands[1].kind != Expr::Kind::String)
    refuseAt(call.span,
             R"(env takes a name and a default, as in env("LR", 2e-5))");
  const std::string &name = call.operands[1].text;
  Constant fallback = evaluateConstant(call.operands[2]);
  const char *text = std::getenv(name.c_str());
  if (!text)
    return fallback;
  if (auto value = convertVariable(text, fallback))
    return *value;
  refuseAt(call.span,
           "the environment variable {} is '{}', but must be {} like its "
           "default, {}",
           name, text,
           fallback.as<bool>()      ? "true or false"
           : fallback.as<int64_t>() ? "an integer"
           : fallback.as<double>()  ? "a number"
                                    : "a value",
           fallback.str());
}

std::vector<std::string> findVariablesSet(const Expr &expr) {
  std::vector<std::string> names;
  if (isEnvCall(expr) && expr.operands.size() > 1 &&
      std::getenv(expr.operands[1].text.c_str()))
    return {expr.operands[1].text};
  for (const Expr &operand : expr.operands)
    for (std::string &name : findVariablesSet(operand))
      names.push_back(std::move(name));
  return names;
}

static Constant::List evaluateOperands(const Expr &expr) {
  Constant::List values;
  for (const Expr &operand : expr.operands)
    values.push_back(evaluateConstant(operand));
  return values;
}

Constant evaluateConstant(const Expr &expr) {
  switch (expr.kind) {
  case Expr::Kind::Number:
    return evaluateNumber(expr);
  case Expr::Kind::String:
    return {expr.text};
  case Expr::Kind::Name:
    if (expr.text == "true" || expr.text == "false")
      return {expr.text == "true"};
    return expr.text == "inf" ? Constant{HUGE_VAL} : Constant{Word{expr.text}};
  case Expr::Kind::Member:
    return {Word{std::string(expr.span.text())}};
  case Expr::Kind::List:
    return {evaluateOperands(expr)};
  case Expr::Kind::Map: {
    Constant::Map map;
    for (const Expr &entry : expr.operands)
      map.push_back({entry.text, evaluateConstant(entry.operands.front())});
    return {std::move(map)};
  }
  case Expr::Kind::Call:
    return evaluateCall(expr);
  case Expr::Kind::Operator: {
    Constant::List operands = evaluateOperands(expr);
    try {
      return applyOperator(expr.text, operands);
    } catch (const InputError &error) {
      refuseAt(expr.span, "{}", error.what());
    }
  }
  default:
    refuseAt(expr.span, "expected a number, a string, a word, a list or a map");
  }
}

} // namespace ftc
