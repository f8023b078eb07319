//===- Value.cpp - What a template computes with --------------------------===//

#include "formats/jinja/Value.h"

#include <array>

namespace ftc::jinja {

struct Value::Contents {
  Text text;
  Items items, keys;
  // Bounded, since printing, comparing and freeing recurse.
  size_t depth = 0, weight = 0;
  bool holdsNamespace = false;
};

Value::Value(Text text)
    : tag(Kind::String),
      contents(std::allocate_shared<Contents>(Budgeted<Contents>())) {
  contents->weight = text.size();
  contents->text = std::move(text);
}

Value::Value(Kind kind, Items items, Items keys)
    : tag(kind),
      contents(std::allocate_shared<Contents>(Budgeted<Contents>())) {
  for (const Items *list : {&items, &keys}) {
    for (const Value &item : *list) {
      contents->weight += item.weight();
      if (!item.contents)
        continue;
      contents->depth = std::max(contents->depth, item.contents->depth + 1);
      contents->holdsNamespace |= item.contents->holdsNamespace;
    }
  }
  if (contents->depth > 2 * maxJsonDepth ||
      contents->weight > 2 * Text::maxBytes)
    throw Problem("a list or dict has grown too deep or too large");
  contents->holdsNamespace |= kind == Kind::Namespace;
  contents->items = std::move(items);
  contents->keys = std::move(keys);
}

Value Value::undefined(std::string_view name) {
  Value value = string(name);
  value.tag = Kind::Undefined;
  return value;
}

Value Value::real(double number) {
  Value value(Kind::Float, 0);
  value.fraction = number;
  return value;
}

Value Value::fromJson(const Json &json, Origin origin) {
  if (json.is_string())
    return Text(json.get_ref<const std::string &>(), origin);
  if (json.is_boolean())
    return boolean(json.get<bool>());
  if (json.is_number_float() ||
      (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX))
    return real(json.get<double>());
  if (json.is_number())
    return integer(json.get<int64_t>());
  if (json.is_null())
    return none();
  Items items, keys;
  for (auto entry = json.begin(); entry != json.end(); ++entry) {
    items.push_back(fromJson(*entry, origin));
    if (json.is_object())
      keys.emplace_back(Text(entry.key(), origin));
  }
  return {json.is_object() ? Kind::Dict : Kind::List, std::move(items),
          std::move(keys)};
}

bool Value::isTrue() const {
  if (isNumber())
    return asNumber() != 0;
  if (is(Kind::String))
    return !asBytes().empty();
  if (isSequence() || is(Kind::Dict))
    return !items().empty();
  return !isNothing();
}

int64_t Value::asInteger() const {
  if (!isWhole() && !is(Kind::Macro))
    reject("an integer");
  return whole;
}

double Value::asNumber() const {
  if (!isNumber())
    reject("a number");
  return isWhole() ? double(whole) : fraction;
}

const Text &Value::asText() const {
  if (!is(Kind::String))
    reject("a string");
  return contents->text;
}

const Value::Items &Value::items() const { return contents->items; }
const Value::Items &Value::keys() const { return contents->keys; }

const Value *Value::find(const Value &key) const {
  for (size_t index = 0; index < keys().size(); ++index)
    if (keys()[index] == key)
      return &items()[index];
  return nullptr;
}

const Value *Value::find(std::string_view key) const {
  Budget::spend(keys().size() * (sizeof(Value) + key.size()));
  for (size_t index = 0; index < keys().size(); ++index)
    if (keys()[index].is(Kind::String) && keys()[index].asBytes() == key)
      return &items()[index];
  return nullptr;
}

void Value::setAttribute(std::string_view name, Value value) const {
  if (!is(Kind::Namespace))
    reject("a namespace");
  // It could come to hold itself.
  if (value.contents && value.contents->holdsNamespace)
    throw Problem("a namespace inside a namespace isn't implemented");
  if (const Value *old = find(name)) {
    contents->items[old - items().data()] = std::move(value);
    return;
  }
  contents->keys.push_back(string(name));
  contents->items.push_back(std::move(value));
}

size_t Value::weight() const { return 16 + (contents ? contents->weight : 0); }

void Value::reject(std::string_view expected) const {
  constexpr std::array names = {
      "nothing",     "none",   "a boolean",  "an integer",  "a float",
      "a string",    "a list", "a tuple",    "a generator", "a dict",
      "a namespace", "a loop", "a function", "a macro"};
  if (is(Kind::Undefined) && contents)
    throw Problem("'" + std::string(contents->text.bytes()) + "' is undefined");
  throw Problem("expected " + std::string(expected) + ", but found " +
                names[size_t(tag)]);
}

static bool haveSameEntries(const Value &left, const Value &right) {
  for (size_t index = 0; index < left.keys().size(); ++index) {
    const Value *other = right.find(left.keys()[index]);
    if (!other || *other != left.items()[index])
      return false;
  }
  return left.keys().size() == right.keys().size();
}

static void spendOnComparing(const Value &left, const Value &right) {
  Budget::spend(
      2 * sizeof(Value) +
      (left.is(Kind::String) ? std::min(left.weight(), right.weight()) : 0));
}

bool operator==(const Value &left, const Value &right) {
  spendOnComparing(left, right);
  if (left.isWhole() && right.isWhole())
    return left.asInteger() == right.asInteger();
  if (left.isNumber() && right.isNumber())
    return left.asNumber() == right.asNumber();
  if (left.kind() != right.kind())
    return false;
  if (left.is(Kind::String))
    return left.asBytes() == right.asBytes();
  if (left.isSequence())
    return left.items() == right.items();
  if (left.is(Kind::Dict))
    return haveSameEntries(left, right);
  if (left.is(Kind::Macro))
    return left.asInteger() == right.asInteger();
  return left.isNothing() || &left.items() == &right.items();
}

bool operator<(const Value &left, const Value &right) {
  spendOnComparing(left, right);
  if (left.is(Kind::String))
    return left.asBytes() < right.asBytes();
  if (left.isSequence() && left.kind() == right.kind())
    return std::lexicographical_compare(
        left.items().begin(), left.items().end(), right.items().begin(),
        right.items().end());
  return left.asNumber() < right.asNumber();
}

} // namespace ftc::jinja
