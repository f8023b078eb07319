//===- Filters.cpp - Jinja's filters --------------------------------------===//

#include "formats/jinja/Builtins.h"

#include <charconv>
#include <cmath>

namespace ftc::jinja {

using std::string_view;

/// Follows a path such as `function.name`. No path gives the item itself.
static Value followPath(Value item, const Value &path) {
  if (!path.is(Kind::String))
    return path.isNothing() ? item : getItem(item, path);
  Value parts =
      callStringMethod("split", path.asText(), {{Value::string(".")}});
  for (const Value &part : parts.items())
    item = getItem(item, applyFilter("int", part, {{part}}));
  return item;
}

static Value makeSortKey(const Value &item, const Value &path,
                         const Value &isCaseSensitive) {
  Value key = followPath(item, path);
  return key.is(Kind::String) && !isCaseSensitive.isTrue()
             ? callStringMethod("lower", key.asText(), {})
             : key;
}

static Value sortItems(Value::Items items, const Value &path,
                       const Value &isCaseSensitive, const Value &reverses) {
  std::stable_sort(items.begin(), items.end(),
                   [&](const Value &left, const Value &right) {
                     Value a = makeSortKey(left, path, isCaseSensitive);
                     Value b = makeSortKey(right, path, isCaseSensitive);
                     return reverses.isTrue() ? b < a : a < b;
                   });
  return {Kind::List, std::move(items)};
}

static Value sortFilter(string_view name, const Value &value,
                        const Arguments &arguments) {
  if (name == "sort") {
    Value::Items given =
        arguments.bind({"reverse", "case_sensitive", "attribute"});
    return sortItems(iterate(value), given[2], given[1], given[0]);
  }
  if (name == "dictsort") {
    Value::Items given = arguments.bind({"case_sensitive", "by", "reverse"});
    return sortItems(listEntries(value),
                     Value::integer(given[1] == Value::string("value")),
                     given[0], given[2]);
  }
  Value::Items given = arguments.bind({"case_sensitive", "attribute"});
  return getItem(sortItems(iterate(value), given[1], given[0],
                           Value::boolean(name == "max")),
                 Value::integer(0));
}

static Value uniqueFilter(string_view, const Value &value,
                          const Arguments &arguments) {
  Value::Items given = arguments.bind({"case_sensitive", "attribute"});
  Value::Items seen, kept;
  for (const Value &item : iterate(value)) {
    Value key = makeSortKey(item, given[1], given[0]);
    if (std::find(seen.begin(), seen.end(), key) != seen.end())
      continue;
    seen.push_back(key);
    kept.push_back(item);
  }
  return {Kind::Generator, std::move(kept)};
}

static Value takeFirstArgument(Arguments &arguments) {
  if (arguments.positional.empty())
    return {};
  Value first = arguments.positional.front();
  arguments.positional.erase(arguments.positional.begin());
  return first;
}

/// `select` and `map` take any false value for an empty list.
static Value::Items iterateIfTrue(const Value &value) {
  return value.isTrue() ? iterate(value) : Value::Items();
}

static Value selectFilter(string_view name, const Value &value,
                          const Arguments &arguments) {
  Arguments rest = arguments;
  Value path = name.ends_with("attr") ? takeFirstArgument(rest) : Value();
  Value test = takeFirstArgument(rest);
  Value::Items kept;
  for (const Value &item : iterateIfTrue(value)) {
    Value tested = followPath(item, path);
    bool passes = test.is(Kind::Undefined)
                      ? tested.isTrue()
                      : applyTest(test.asBytes(), tested, rest);
    if (passes == name.starts_with("select"))
      kept.push_back(item);
  }
  return {Kind::Generator, std::move(kept)};
}

static Value mapFilter(string_view, const Value &value,
                       const Arguments &arguments) {
  Arguments rest = arguments;
  Value filter = takeFirstArgument(rest);
  Value::Items items = iterateIfTrue(value);
  for (Value &item : items) {
    if (!filter.is(Kind::Undefined)) {
      item = applyFilter(filter.asBytes(), item, rest);
      continue;
    }
    Value::Items given = rest.bind({"attribute", "default"});
    item = followPath(item, given[0]);
    if (item.is(Kind::Undefined) && !given[1].isNothing())
      item = given[1];
  }
  return {Kind::Generator, std::move(items)};
}

static Value joinFilter(string_view, const Value &value,
                        const Arguments &arguments) {
  Value::Items given = arguments.bind({"d", "attribute"});
  Value::Items items = iterate(value);
  for (Value &item : items)
    item = followPath(item, given[1]);
  return joinTexts(items, toText(given[0]));
}

static Value sumFilter(string_view, const Value &value,
                       const Arguments &arguments) {
  Value::Items given = arguments.bind({"attribute", "start"});
  Value sum = given[1].isNothing() ? Value::integer(0) : given[1];
  for (const Value &item : iterate(value))
    sum = applyOperator("+", sum, followPath(item, given[0]));
  return sum;
}

static Value sequenceFilter(string_view name, const Value &value,
                            const Arguments &arguments) {
  arguments.bind({});
  if (name == "length" || name == "count")
    return Value::integer(getLength(value));
  if (name == "items")
    return {Kind::Generator,
            value.is(Kind::Undefined) ? Value::Items() : listEntries(value)};
  Value list(Kind::List, iterate(value));
  if (name == "list")
    return list;
  if (name != "reverse")
    return getItem(list, Value::integer(name == "first" ? 0 : -1));
  Value::Items items(list.items().rbegin(), list.items().rend());
  return value.is(Kind::String) ? Value(joinTexts(items, {}))
                                : Value(Kind::Generator, std::move(items));
}

static Value defaultFilter(string_view, const Value &value,
                           const Arguments &arguments) {
  Value::Items given = arguments.bind({"default_value", "boolean"});
  if (given[1].isTrue() ? value.isTrue() : !value.is(Kind::Undefined))
    return value;
  return arguments.positional.empty() && given[0].is(Kind::Undefined)
             ? Value::string("")
             : given[0];
}

static std::optional<double> readNumber(const Value &value) {
  if (value.isNumber() || value.is(Kind::Undefined))
    return value.asNumber();
  if (!value.is(Kind::String))
    return std::nullopt;
  Budget::spend(value.weight());
  string_view text = stripEnd(stripStart(value.asBytes()));
  double number = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number)
                                                   : std::nullopt;
}

static Value numberFilter(string_view name, const Value &value,
                          const Arguments &arguments) {
  if (name == "abs")
    return applyOperator("*", value,
                         Value::integer(value.asNumber() < 0 ? -1 : 1));
  Value fallback = arguments.bind({"default"})[0];
  if (name == "int" && value.isWhole())
    return Value::integer(value.asInteger());
  std::optional<double> number = readNumber(value);
  if (name == "int" && number && !(std::abs(*number) < 0x1p63))
    number.reset();
  if (!number && !fallback.is(Kind::Undefined))
    return fallback;
  return name == "int" ? Value::integer(int64_t(number.value_or(0)))
                       : Value::real(number.value_or(0));
}

static Value indentFilter(string_view, const Value &value,
                          const Arguments &arguments) {
  Value::Items given = arguments.bind({"width", "first", "blank"});
  Value width = given[0].isNothing() ? Value::integer(4) : given[0];
  Text indent = toText(
      width.isWhole() ? applyOperator("*", Value::string(" "), width) : width);
  Value lines =
      callStringMethod("split", value.asText(), {{Value::string("\n")}});
  Text result;
  for (const Value &line : lines.items()) {
    bool isFirst = &line == lines.items().data();
    result.append(isFirst ? "" : "\n");
    if (isFirst ? given[1].isTrue() : line.isTrue() || given[2].isTrue())
      result.append(indent);
    result.append(line.asText());
  }
  return result;
}

static Value methodFilter(string_view name, const Value &value,
                          const Arguments &arguments) {
  Arguments given = arguments;
  // Unlike the method, the filter takes any values as its old and new text.
  for (size_t index = 0; index < std::min<size_t>(given.positional.size(), 2);
       ++index)
    if (name == "replace")
      given.positional[index] = toText(given.positional[index]);
  return callStringMethod(name == "trim" ? "strip" : name, toText(value),
                          given);
}

/// Unlike Python's method, it starts words only after space and some signs.
static Value titleFilter(string_view, const Value &value, const Arguments &) {
  Text text = toText(value), result;
  for (string_view rest = text.bytes(); !rest.empty();) {
    string_view word = rest.substr(
        0, std::min(rest.find_first_of(" \t\n\r-({[<"), rest.size()) + 1);
    result.append(
        callStringMethod("capitalize", text.slice(word), {}).asText());
    rest.remove_prefix(word.size());
  }
  return result;
}

static Value printFilter(string_view name, const Value &value,
                         const Arguments &arguments) {
  if (name == "tojson")
    return toJson(value, arguments);
  arguments.bind({});
  if (value.isMarkup)
    return value;
  Value text =
      name.starts_with('e') ? escapeHtml(toText(value)) : toText(value);
  text.isMarkup = name != "string";
  return text;
}

Value applyFilter(string_view name, const Value &value,
                  const Arguments &arguments) {
  using Filter = Value (*)(string_view, const Value &, const Arguments &);
  static const std::map<string_view, Filter> filters = {
      {"abs", numberFilter},        {"capitalize", methodFilter},
      {"count", sequenceFilter},    {"d", defaultFilter},
      {"default", defaultFilter},   {"dictsort", sortFilter},
      {"e", printFilter},           {"escape", printFilter},
      {"first", sequenceFilter},    {"float", numberFilter},
      {"indent", indentFilter},     {"int", numberFilter},
      {"items", sequenceFilter},    {"join", joinFilter},
      {"last", sequenceFilter},     {"length", sequenceFilter},
      {"list", sequenceFilter},     {"lower", methodFilter},
      {"map", mapFilter},           {"max", sortFilter},
      {"min", sortFilter},          {"reject", selectFilter},
      {"rejectattr", selectFilter}, {"replace", methodFilter},
      {"reverse", sequenceFilter},  {"safe", printFilter},
      {"select", selectFilter},     {"selectattr", selectFilter},
      {"sort", sortFilter},         {"string", printFilter},
      {"sum", sumFilter},           {"title", titleFilter},
      {"tojson", printFilter},      {"trim", methodFilter},
      {"unique", uniqueFilter},     {"upper", methodFilter}};
  Budget::spend(Budget::step);
  auto found = filters.find(name);
  if (found == filters.end())
    throw Problem("the filter '" + std::string(name) + "' isn't implemented");
  return found->second(name, value, arguments);
}

} // namespace ftc::jinja
