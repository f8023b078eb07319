//===- Constant.h - Values that are known without running a step ----------===//

#ifndef FTC_SUPPORT_SYNTAX_CONSTANT_H
#define FTC_SUPPORT_SYNTAX_CONSTANT_H

#include "support/syntax/Expr.h"

#include <cstdint>
#include <optional>
#include <variant>

namespace ftc {

/// A bare word, such as `auto`.
struct Word {
  std::string text;
  bool operator==(const Word &) const = default;
};

/// A number with a unit, such as `30 min`.
struct Quantity {
  enum class Unit { Bytes, Seconds, Epochs, Percent };
  double amount;
  Unit unit;
  bool operator==(const Quantity &) const = default;
};

struct NamedConstant;

struct Constant {
  using List = std::vector<Constant>;
  /// In the written order.
  using Map = std::vector<NamedConstant>;
  std::variant<bool, int64_t, double, std::string, Word, Quantity, List, Map>
      value;

  template <typename T>
  const T *as() const {
    return std::get_if<T>(&value);
  }
  /// The value of an integer or a decimal.
  std::optional<double> number() const;
  /// The value of an integer, or of a decimal that is whole.
  std::optional<int64_t> integer() const;
  /// The text of a string or a word.
  std::optional<std::string> text() const;
  /// In recipe syntax.
  std::string str() const;
  /// Unlike a comparison of `value`, this finds 1 equal to 1.0, and a word
  /// equal to the string that spells it.
  bool equals(const Constant &other) const;
};

struct NamedConstant {
  std::string name;
  Constant value;
};

/// Applies an operator to one or two constants. A refusal names no place.
Constant applyOperator(std::string_view op,
                       const std::vector<Constant> &operands);

/// Writes text as a string in recipe syntax.
std::string quoteString(std::string_view text);

/// Evaluates the value of a key. Names are bare words, and `env` is read now.
Constant evaluateConstant(const syntax::Expr &expr);

/// The names of the environment variables that `expr` reads and that are set.
std::vector<std::string> findVariablesSet(const syntax::Expr &expr);

} // namespace ftc

#endif // FTC_SUPPORT_SYNTAX_CONSTANT_H
