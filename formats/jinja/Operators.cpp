//===- Operators.cpp - Binary operators and tests -------------------------===//

#include "formats/jinja/Builtins.h"

#include <cmath>

namespace ftc::jinja {

static bool containsValue(const Value &whole, const Value &part) {
  if (whole.is(Kind::String)) {
    Budget::spendOnSearch(whole.asBytes().size(), part.asBytes().size());
    return whole.asBytes().find(part.asBytes()) != std::string_view::npos;
  }
  Value::Items items = iterate(whole);
  return std::find(items.begin(), items.end(), part) != items.end();
}

static std::optional<bool>
compareValues(std::string_view name, const Value &left, const Value &right) {
  if (name == "==" || name == "!=")
    return (left == right) == (name == "==");
  if (name == "in" || name == "not in")
    return containsValue(right, left) == (name == "in");
  if (name == "<" || name == ">=")
    return (left < right) == (name == "<");
  if (name == ">" || name == "<=")
    return (right < left) == (name == ">");
  return std::nullopt;
}

static Value addSequences(const Value &left, const Value &right) {
  if (left.isSequence()) {
    if (left.kind() != right.kind())
      right.reject(left.is(Kind::List) ? "a list" : "a tuple");
    Value::Items items = left.items();
    items.insert(items.end(), right.items().begin(), right.items().end());
    return {left.kind(), std::move(items)};
  }
  bool isMarkup = left.isMarkup || right.isMarkup;
  Text text;
  for (const Value *side : {&left, &right})
    if (isMarkup && !side->isMarkup)
      text.append(escapeHtml(side->asText()));
    else
      text.append(side->asText());
  Value sum = std::move(text);
  sum.isMarkup = isMarkup;
  return sum;
}

static Value repeatSequence(const Value &sequence, int64_t times) {
  if (times > int64_t(Text::maxBytes / sequence.weight()))
    throw Problem("a repetition is too long");
  Budget::spend(std::max<int64_t>(times, 0) * sizeof(Value));
  Text text;
  Value::Items items;
  for (; times > 0; --times)
    if (sequence.isSequence())
      items.insert(items.end(), sequence.items().begin(),
                   sequence.items().end());
    else
      text.append(sequence.asText());
  return sequence.isSequence() ? Value(sequence.kind(), std::move(items))
                               : Value(std::move(text));
}

static Value calculate(std::string_view name, const Value &left,
                       const Value &right) {
  // Holds every 64-bit integer exactly.
  auto widen = [](const Value &value) -> long double {
    if (value.isWhole())
      return value.asInteger();
    return value.asNumber();
  };
  auto compute = [&](auto x, auto y) {
    if (y == 0 && (name[0] == '/' || name == "%"))
      throw Problem("division by zero");
    if (name == "+" || name == "-")
      return name == "+" ? x + y : x - y;
    if (name == "*" || name == "/")
      return name == "*" ? x * y : x / y;
    if (name == "**")
      return std::pow(x, y);
    auto rest = std::fmod(x, y);
    rest += rest != 0 && (rest < 0) != (y < 0) ? y : 0;
    return name == "%" ? rest : std::round((x - rest) / y);
  };
  if (!left.isWhole() || !right.isWhole() || name == "/" ||
      (name == "**" && right.asInteger() < 0))
    return Value::real(compute(left.asNumber(), right.asNumber()));
  long double result = compute(widen(left), widen(right));
  if (std::abs(result) >= 0x1p63L)
    throw Problem("integers beyond 64 bits aren't implemented");
  return Value::integer(int64_t(result));
}

Value applyOperator(std::string_view name, const Value &left,
                    const Value &right) {
  auto isSequenceOrText = [](const Value &value) {
    return value.isSequence() || value.is(Kind::String);
  };
  if (name == "+" && isSequenceOrText(left))
    return addSequences(left, right);
  if (std::optional<bool> result = compareValues(name, left, right))
    return Value::boolean(*result);
  if (name == "~")
    return joinTexts({left, right}, {});
  if (name == "*" && isSequenceOrText(left))
    return repeatSequence(left, right.asInteger());
  if (name == "*" && isSequenceOrText(right))
    return repeatSequence(right, left.asInteger());
  if (name == "%" && left.is(Kind::String))
    throw Problem("formatting with % isn't implemented");
  return calculate(name, left, right);
}

static std::optional<bool> testKind(std::string_view name, const Value &value) {
  using enum Kind;
  // Jinja's undefined value can be iterated and measured.
  bool isSized = value.isSequence() || value.is(String) || value.is(Dict) ||
                 value.is(Undefined);
  const std::pair<std::string_view, bool> tests[] = {
      {"defined", !value.is(Undefined)},
      {"undefined", value.is(Undefined)},
      {"none", value.is(None)},
      {"string", value.is(String)},
      {"mapping", value.is(Dict)},
      {"boolean", value.is(Bool)},
      {"true", value.is(Bool) && value.isTrue()},
      {"false", value.is(Bool) && !value.isTrue()},
      {"integer", value.is(Integer)},
      {"float", value.is(Float)},
      {"number", value.isNumber()},
      {"sequence", isSized},
      {"iterable", isSized || value.is(Generator) || value.is(Loop)},
      {"callable",
       value.is(Function) || value.is(Macro) || value.is(Undefined)}};
  for (auto [known, result] : tests)
    if (name == known)
      return result;
  return std::nullopt;
}

bool applyTest(std::string_view name, const Value &value,
               const Arguments &arguments) {
  if (std::optional<bool> result = testKind(name, value)) {
    arguments.bind({});
    return *result;
  }
  if (name == "odd" || name == "even")
    return calculate("%", value, Value::integer(2)).isTrue() == (name == "odd");
  Value other = arguments.bind({"other"})[0];
  if (name == "divisibleby")
    return !calculate("%", value, other).isTrue();
  if (name == "sameas" && (other.is(Kind::None) || other.is(Kind::Bool)))
    return value.kind() == other.kind() && value == other;
  static const std::map<std::string_view, std::string_view> operators = {
      {"eq", "=="}, {"equalto", "=="},    {"ne", "!="},
      {"lt", "<"},  {"lessthan", "<"},    {"le", "<="},
      {"gt", ">"},  {"greaterthan", ">"}, {"ge", ">="}};
  auto alias = operators.find(name);
  if (std::optional<bool> result = compareValues(
          alias == operators.end() ? name : alias->second, value, other))
    return *result;
  throw Problem("the test '" + std::string(name) + "' isn't implemented");
}

} // namespace ftc::jinja
