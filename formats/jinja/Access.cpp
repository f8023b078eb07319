//===- Access.cpp - Attributes, items and slices --------------------------===//

#include "formats/jinja/Builtins.h"

#include "support/Utf8.h"

namespace ftc::jinja {

Value::Items
Arguments::bind(std::span<const std::string_view> parameters) const {
  if (positional.size() > parameters.size())
    throw Problem("a call has too many arguments");
  Budget::spend(named.size() * parameters.size() * sizeof(Value));
  Value::Items values = positional;
  values.resize(parameters.size());
  for (const auto &[name, value] : named) {
    size_t index = std::ranges::find(parameters, name) - parameters.begin();
    if (index == parameters.size() || index < positional.size())
      throw Problem("a call has the unexpected argument '" + name + "'");
    values[index] = value;
  }
  return values;
}

static Value getLoopAttribute(const Value &loop, std::string_view name) {
  const Value &sequence = loop.items()[0];
  int64_t index = loop.items()[1].asInteger(), length = getLength(sequence);
  if (name == "first" || name == "last")
    return Value::boolean(index == (name == "first" ? 0 : length - 1));
  if (name == "previtem" && index > 0)
    return sequence.items()[index - 1];
  if (name == "nextitem" && index + 1 < length)
    return sequence.items()[index + 1];
  const std::pair<std::string_view, int64_t> counts[] = {
      {"index0", index},
      {"index", index + 1},
      {"length", length},
      {"revindex", length - index},
      {"revindex0", length - index - 1},
      {"depth", 1},
      {"depth0", 0}};
  for (auto [known, count] : counts)
    if (name == known)
      return Value::integer(count);
  return Value::undefined(name);
}

static bool hasMethod(const Value &object, std::string_view name) {
  if (object.is(Kind::Dict))
    return name == "get" || name == "items" || name == "keys" ||
           name == "values";
  if (object.is(Kind::Loop))
    return name == "cycle";
  return object.is(Kind::String) && isStringMethod(name);
}

Value getAttribute(const Value &object, std::string_view name) {
  if (object.is(Kind::Undefined))
    object.reject("an object");
  if (hasMethod(object, name))
    return {Kind::Function, {Value::string(name), object}};
  if (object.is(Kind::Loop))
    return getLoopAttribute(object, name);
  if (object.is(Kind::Dict) || object.is(Kind::Namespace))
    if (const Value *entry = object.find(name))
      return *entry;
  return Value::undefined(name);
}

Value getItem(const Value &object, const Value &key) {
  if (object.is(Kind::Undefined))
    object.reject("an object");
  if (object.is(Kind::Dict))
    if (const Value *entry = object.find(key))
      return *entry;
  if (key.is(Kind::String))
    return getAttribute(object, key.asBytes());
  if (key.isWhole() && (object.isSequence() || object.is(Kind::String))) {
    int64_t length = getLength(object), index = key.asInteger();
    index += index < 0 ? length : 0;
    if (index >= 0 && index < length)
      return object.isSequence() ? object.items()[index]
                                 : object.asText().slice(splitCharacters(
                                       object.asBytes())[index]);
  }
  return Value::undefined("[" + std::string(toText(key).bytes()) + "]");
}

static std::vector<size_t> listSliceIndices(int64_t length, const Value &start,
                                            const Value &stop,
                                            const Value &step) {
  int64_t stride = step.is(Kind::None)
                       ? 1
                       : std::clamp(step.asInteger(), -length - 1, length + 1);
  if (stride == 0)
    throw Problem("a slice's step is 0");
  int64_t low = stride > 0 ? 0 : -1, high = low + length;
  auto resolve = [&](const Value &bound, int64_t fallback) {
    if (bound.is(Kind::None))
      return fallback;
    int64_t index = bound.asInteger();
    return std::clamp(index < 0 ? index + length : index, low, high);
  };
  int64_t end = resolve(stop, stride > 0 ? high : low);
  std::vector<size_t> indices;
  for (int64_t index = resolve(start, stride > 0 ? low : high);
       stride > 0 ? index < end : index > end; index += stride)
    indices.push_back(index);
  return indices;
}

Value getSlice(const Value &object, const Value &start, const Value &stop,
               const Value &step) {
  if (object.isSequence()) {
    Value::Items items;
    for (size_t index : listSliceIndices(getLength(object), start, stop, step))
      items.push_back(object.items()[index]);
    return {object.kind(), std::move(items)};
  }
  BudgetedVector<std::string_view> characters =
      splitCharacters(object.asBytes());
  Text text;
  for (size_t index :
       listSliceIndices(std::ssize(characters), start, stop, step))
    text.append(object.asText().slice(characters[index]));
  return text;
}

Value::Items iterate(const Value &object) {
  if (object.isSequence() || object.is(Kind::Generator))
    return object.items();
  if (object.is(Kind::Dict))
    return object.keys();
  Value::Items items;
  if (object.is(Kind::Undefined))
    return items;
  if (!object.is(Kind::String))
    object.reject("something to iterate over");
  if (object.asBytes().size() > Text::maxBytes / 64)
    throw Problem("a string is too long to take apart");
  for (std::string_view character : splitCharacters(object.asBytes()))
    items.emplace_back(object.asText().slice(character));
  return items;
}

Value::Items listEntries(const Value &dict) {
  if (!dict.is(Kind::Dict))
    dict.reject("a dict");
  Value::Items entries;
  for (size_t index = 0; index < dict.keys().size(); ++index)
    entries.push_back({Kind::Tuple, {dict.keys()[index], dict.items()[index]}});
  return entries;
}

int64_t getLength(const Value &object) {
  if (object.is(Kind::String)) {
    Budget::spend(object.weight());
    return std::ranges::count_if(object.asBytes(), startsCharacter);
  }
  if (object.isSequence() || object.is(Kind::Dict))
    return std::ssize(object.items());
  if (!object.is(Kind::Undefined))
    object.reject("something with a length");
  return 0;
}

Value makeDict(const Value::Items &keys, const Value::Items &items) {
  Value::Items uniqueKeys, lastItems;
  for (size_t index = 0; index < keys.size(); ++index) {
    size_t place =
        std::find(uniqueKeys.begin(), uniqueKeys.end(), keys[index]) -
        uniqueKeys.begin();
    if (place == uniqueKeys.size())
      uniqueKeys.push_back(keys[index]);
    lastItems.resize(uniqueKeys.size());
    lastItems[place] = items[index];
  }
  return {Kind::Dict, std::move(lastItems), std::move(uniqueKeys)};
}

} // namespace ftc::jinja
