//===- Component.h - A part of a tokenizer's JSON -------------------------===//

#ifndef FTC_FORMATS_TOKENIZER_COMPONENT_H
#define FTC_FORMATS_TOKENIZER_COMPONENT_H

#include "support/Json.h"
#include "support/Regex.h"

namespace ftc {

/// A view of a JSON value that knows its place, so that a missing or mistyped
/// field is refused by name. An absent field reads as null.
class Component {
public:
  Component(const SortedJson &value, std::string file, std::string path = "")
      : value(&value), file(std::move(file)), path(std::move(path)) {}

  Component operator[](const std::string &key) const;
  explicit operator bool() const { return !value->is_null(); }
  const SortedJson &json() const { return *value; }

  std::string text() const;
  /// A string that a stage puts into texts, so of at most 64 bytes.
  std::string insertion() const;
  bool flag(bool fallback) const;
  /// A whole number that is small enough to be a token's id.
  int32_t count() const;
  /// The entries of a list, of which null has none.
  std::vector<Component> items() const;
  /// `{"String": ...}` or `{"Regex": ...}`.
  Regex pattern() const;

  std::string type() const { return (*this)["type"].text(); }

  /// Itself, or the members of nested `Sequence`s that list them under `key`.
  std::vector<Component> flatten(const std::string &key) const;

  /// `file: path`
  std::string place() const;
  [[noreturn]] void reject(std::string_view problem) const;
  [[noreturn]] void rejectType(std::string_view implemented) const;

private:
  const SortedJson *value;
  std::string file, path;
};

} // namespace ftc

#endif // FTC_FORMATS_TOKENIZER_COMPONENT_H
