//===- Builtins.h - What Python and Jinja do with values ------------------===//

#ifndef FTC_FORMATS_JINJA_BUILTINS_H
#define FTC_FORMATS_JINJA_BUILTINS_H

#include "formats/jinja/Value.h"

namespace ftc::jinja {

struct Arguments {
  Value::Items positional;
  BudgetedVector<std::pair<std::string, Value>> named;

  /// A value for each parameter, undefined where none was given. Refuses
  /// arguments that match no parameter.
  Value::Items bind(std::span<const std::string_view> parameters) const;
  Value::Items bind(std::initializer_list<std::string_view> parameters) const {
    return bind(std::span(parameters));
  }
};

// Access.cpp

/// `object.name`, which prefers a method to an entry of the same name.
Value getAttribute(const Value &object, std::string_view name);
/// `object[key]`, which prefers the entry.
Value getItem(const Value &object, const Value &key);
/// `object[start:stop:step]`, with `none` for what is left out.
Value getSlice(const Value &object, const Value &start, const Value &stop,
               const Value &step);
/// What `for` would visit.
Value::Items iterate(const Value &object);
/// A dict's keys and values, as tuples.
Value::Items listEntries(const Value &dict);
int64_t getLength(const Value &object);
/// Later entries replace earlier ones with the same key.
Value makeDict(const Value::Items &keys, const Value::Items &items);

// Operators.cpp

/// Any binary operator but `and` and `or`, by its spelling.
Value applyOperator(std::string_view name, const Value &left,
                    const Value &right);
bool applyTest(std::string_view name, const Value &value,
               const Arguments &arguments);

// Filters.cpp

Value applyFilter(std::string_view name, const Value &value,
                  const Arguments &arguments);

// Functions.cpp

bool isGlobalFunction(std::string_view name);
/// Calls a value of `Kind::Function`. `now` is what `strftime_now` prints.
Value callFunction(const Value &function, const Arguments &arguments,
                   const std::tm &now);

// Strings.cpp

BudgetedVector<std::string_view> splitCharacters(std::string_view text);
/// Without Python's white space, or else `characters`, at one end.
std::string_view stripStart(std::string_view text,
                            const Value &characters = {});
std::string_view stripEnd(std::string_view text, const Value &characters = {});
Text joinTexts(const Value::Items &items, const Text &separator);
bool isStringMethod(std::string_view name);
Value callStringMethod(std::string_view name, const Text &text,
                       const Arguments &arguments);

// Printing.cpp

/// Python's `str`.
Text toText(const Value &value);
/// The `tojson` of transformers, which is Python's `json.dumps`.
Text toJson(const Value &value, const Arguments &arguments);
Text escapeHtml(const Text &text);

} // namespace ftc::jinja

#endif // FTC_FORMATS_JINJA_BUILTINS_H
