//===- Value.h - What a template computes with ----------------------------===//

#ifndef FTC_FORMATS_JINJA_VALUE_H
#define FTC_FORMATS_JINJA_VALUE_H

#include "formats/jinja/Text.h"
#include "support/Json.h"

#include <span>

namespace ftc::jinja {

enum class Kind {
  Undefined,
  None,
  Bool,
  Integer,
  Float,
  String,
  List,
  Tuple,
  /// What `map` and its kin give: true even if empty, and with no length.
  Generator,
  Dict,
  Namespace,
  /// `loop`. Its items are the sequence and the index.
  Loop,
  /// Its items are its name and, for a method, its object.
  Function,
  /// Its number says which of the interpreter's macros it is.
  Macro,
};

/// A Python value. All but namespaces are immutable, so copies share contents.
class Value {
public:
  using Items = BudgetedVector<Value>;

  Value() = default;
  Value(Text text);
  Value(Kind kind, Items items, Items keys = {});

  /// `name` is what was looked for, for messages.
  static Value undefined(std::string_view name);
  static Value none() { return {Kind::None, 0}; }
  static Value boolean(bool flag) { return {Kind::Bool, flag}; }
  static Value integer(int64_t number) { return {Kind::Integer, number}; }
  static Value macro(int64_t index) { return {Kind::Macro, index}; }
  static Value real(double number);
  static Value string(std::string_view bytes) { return Text(bytes); }
  /// Every string and key in `json` gets the origin.
  static Value fromJson(const Json &json, Origin origin = {});

  Kind kind() const { return tag; }
  bool is(Kind kind) const { return tag == kind; }
  bool isWhole() const { return is(Kind::Bool) || is(Kind::Integer); }
  bool isNumber() const { return isWhole() || is(Kind::Float); }
  bool isSequence() const { return is(Kind::List) || is(Kind::Tuple); }
  bool isNothing() const { return is(Kind::Undefined) || is(Kind::None); }
  bool isTrue() const;

  // Each refuses a value of another kind.
  int64_t asInteger() const;
  double asNumber() const;
  const Text &asText() const;
  std::string_view asBytes() const { return asText().bytes(); }

  const Items &items() const;
  const Items &keys() const;
  /// In a dict or a namespace.
  const Value *find(const Value &key) const;
  const Value *find(std::string_view key) const;
  void setAttribute(std::string_view name, Value value) const;

  /// About how many bytes it takes to print.
  size_t weight() const;

  /// Says that this is not what was `expected`, or that it is undefined.
  [[noreturn]] void reject(std::string_view expected) const;

  /// Set by `safe`. Python escapes the HTML in a string added to such a one.
  bool isMarkup = false;

private:
  struct Contents;
  Value(Kind kind, int64_t number) : tag(kind), whole(number) {}

  Kind tag = Kind::Undefined;
  int64_t whole = 0;
  double fraction = 0;
  std::shared_ptr<Contents> contents;
};

bool operator==(const Value &left, const Value &right);
bool operator<(const Value &left, const Value &right);

} // namespace ftc::jinja

#endif // FTC_FORMATS_JINJA_VALUE_H
