//===- Functions.cpp - Global functions, and the methods of dicts ---------===//

#include "formats/jinja/Builtins.h"

#include <ctime>

namespace ftc::jinja {

bool isGlobalFunction(std::string_view name) {
  return name == "range" || name == "dict" || name == "namespace" ||
         name == "raise_exception" || name == "strftime_now";
}

static Value makeRange(const Arguments &arguments) {
  // The limit of Jinja's sandbox.
  constexpr size_t maxLength = 100'000;
  Value::Items given = arguments.bind({"start", "stop", "step"});
  bool hasStart = arguments.positional.size() > 1;
  int64_t stop = given[hasStart].asInteger();
  int64_t step = given[2].is(Kind::Undefined) ? 1 : given[2].asInteger();
  if (step == 0)
    throw Problem("a range's step is 0");
  Value::Items items;
  for (__int128 next = hasStart ? given[0].asInteger() : 0;
       step > 0 ? next < stop : next > stop; next += step) {
    if (items.size() == maxLength)
      throw Problem("a range has more than 100000 numbers");
    items.push_back(Value::integer(int64_t(next)));
  }
  return {Kind::List, std::move(items)};
}

static Value collectEntries(const Arguments &arguments) {
  Value::Items keys, items;
  for (const Value &given : arguments.positional) {
    for (const Value &entry :
         given.is(Kind::Dict) ? listEntries(given) : iterate(given)) {
      keys.push_back(getItem(entry, Value::integer(0)));
      items.push_back(getItem(entry, Value::integer(1)));
    }
  }
  for (const auto &[name, value] : arguments.named) {
    keys.push_back(Value::string(name));
    items.push_back(value);
  }
  return makeDict(keys, items);
}

static Value makeNamespace(const Arguments &arguments) {
  Value space(Kind::Namespace, Value::Items());
  for (const Value &entry : listEntries(collectEntries(arguments)))
    space.setAttribute(entry.items()[0].asBytes(), entry.items()[1]);
  return space;
}

static Value formatTime(const Value &format, const std::tm &now) {
  char text[1024];
  size_t length = std::strftime(text, sizeof(text),
                                std::string(format.asBytes()).c_str(), &now);
  if (length == 0 && format.isTrue())
    throw Problem("strftime_now's format is too long");
  return Value::string({text, length});
}

static Value callMethod(std::string_view name, const Value &object,
                        const Arguments &arguments) {
  if (object.is(Kind::String))
    return callStringMethod(name, object.asText(), arguments);
  if (name == "cycle") {
    Value choices(Kind::List, arguments.positional);
    return getItem(choices, applyOperator("%", object.items()[1],
                                          Value::integer(getLength(choices))));
  }
  if (name == "get") {
    Value::Items given = arguments.bind({"key", "default"});
    if (const Value *entry = object.find(given[0]))
      return *entry;
    return arguments.positional.size() > 1 ? given[1] : Value::none();
  }
  arguments.bind({});
  if (name == "items")
    return {Kind::List, listEntries(object)};
  return {Kind::List, name == "keys" ? object.keys() : object.items()};
}

Value callFunction(const Value &function, const Arguments &arguments,
                   const std::tm &now) {
  std::string_view name = function.items()[0].asBytes();
  if (function.items().size() > 1)
    return callMethod(name, function.items()[1], arguments);
  if (name == "range")
    return makeRange(arguments);
  if (name == "dict")
    return collectEntries(arguments);
  if (name == "namespace")
    return makeNamespace(arguments);
  if (name == "strftime_now")
    return formatTime(arguments.bind({"format"})[0], now);
  // Quoted, since it may repeat a message's text.
  Json message = toText(arguments.bind({"message"})[0]).bytes();
  throw Problem("the template refuses it: " + message.dump());
}

} // namespace ftc::jinja
