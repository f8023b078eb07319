//===- Strings.cpp - Python's string methods ------------------------------===//

#include "formats/jinja/Builtins.h"
#include "support/Unicode.h"

#include <utf8proc.h>

namespace ftc::jinja {

using std::string_view;

BudgetedVector<string_view> splitCharacters(string_view text) {
  BudgetedVector<string_view> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size()))
    characters.push_back(firstCharacter(text));
  return characters;
}

/// Python counts four separators as white space that Unicode doesn't.
static bool isStripped(string_view character, const Value &characters = {}) {
  if (character.empty())
    return false;
  Budget::spend(characters.weight());
  if (!characters.isNothing())
    return characters.asBytes().find(character) != string_view::npos;
  return stripLeft(character).empty() ||
         (character[0] >= 0x1c && character[0] <= 0x1f);
}

string_view stripStart(string_view text, const Value &characters) {
  while (isStripped(firstCharacter(text), characters))
    text.remove_prefix(firstCharacter(text).size());
  return text;
}

string_view stripEnd(string_view text, const Value &characters) {
  while (isStripped(lastCharacter(text), characters))
    text.remove_suffix(lastCharacter(text).size());
  return text;
}

Text joinTexts(const Value::Items &items, const Text &separator) {
  Text joined;
  for (const Value &item : items) {
    if (&item != items.data())
      joined.append(separator);
    joined.append(toText(item));
  }
  return joined;
}

static Value stripMethod(string_view name, const Text &text,
                         const Arguments &arguments) {
  Value characters = arguments.bind({"chars"})[0];
  string_view rest = text.bytes();
  if (name != "rstrip")
    rest = stripStart(rest, characters);
  return text.slice(name != "lstrip" ? stripEnd(rest, characters) : rest);
}

static Value affixMethod(string_view name, const Text &text,
                         const Arguments &arguments) {
  Value given = arguments.bind({"affix"})[0];
  string_view bytes = text.bytes();
  bool atStart = name == "startswith" || name == "removeprefix";
  size_t length = 0;
  bool found = std::ranges::any_of(
      given.is(Kind::Tuple) ? given.items() : Value::Items{given},
      [&](const Value &affix) {
        length = affix.asBytes().size();
        Budget::spend(affix.weight());
        return atStart ? bytes.starts_with(affix.asBytes())
                       : bytes.ends_with(affix.asBytes());
      });
  if (name.ends_with("with"))
    return Value::boolean(found);
  return found ? text.slice(
                     bytes.substr(atStart ? length : 0, bytes.size() - length))
               : text;
}

/// A negative or absent `limit` means none.
static int64_t readLimit(const Value &limit) {
  return limit.isNothing() || limit.asInteger() < 0 ? INT64_MAX
                                                    : limit.asInteger();
}

static Value::Items splitAtSpace(const Text &text, int64_t limit) {
  Value::Items words;
  for (string_view rest = stripStart(text.bytes()); !rest.empty(); --limit) {
    size_t end = limit > 0 ? 0 : rest.size();
    while (end < rest.size() && !isStripped(firstCharacter(rest.substr(end))))
      end += firstCharacter(rest.substr(end)).size();
    words.emplace_back(text.slice(rest.substr(0, end)));
    rest = stripStart(rest.substr(end));
  }
  return words;
}

static Value::Items splitAtText(const Text &text, string_view separator,
                                int64_t limit, bool fromEnd = false) {
  if (separator.empty())
    throw Problem("an empty separator isn't implemented");
  Budget::spendOnSearch(text.size(), separator.size());
  Value::Items parts;
  string_view rest = text.bytes();
  for (; limit > 0; --limit) {
    size_t at = fromEnd ? rest.rfind(separator) : rest.find(separator);
    if (at == rest.npos)
      break;
    string_view before = rest.substr(0, at),
                after = rest.substr(at + separator.size());
    parts.emplace_back(text.slice(fromEnd ? after : before));
    rest = fromEnd ? before : after;
  }
  parts.emplace_back(text.slice(rest));
  if (fromEnd)
    std::ranges::reverse(parts);
  return parts;
}

static Value splitMethod(string_view name, const Text &text,
                         const Arguments &arguments) {
  Value::Items given = arguments.bind({"sep", "maxsplit"});
  int64_t limit = readLimit(given[1]);
  if (given[0].isNothing() && name == "split")
    return {Kind::List, splitAtSpace(text, limit)};
  return {Kind::List,
          splitAtText(text, given[0].asBytes(), limit, name == "rsplit")};
}

static Value replaceMethod(string_view, const Text &text,
                           const Arguments &arguments) {
  Value::Items given = arguments.bind({"old", "new", "count"});
  return joinTexts(splitAtText(text, given[0].asBytes(), readLimit(given[2])),
                   given[1].asText());
}

static Value searchMethod(string_view name, const Text &text,
                          const Arguments &arguments) {
  Value part = arguments.bind({"sub"})[0];
  if (name == "count")
    return Value::integer(
        std::ssize(splitAtText(text, part.asBytes(), INT64_MAX)) - 1);
  string_view bytes = text.bytes();
  Budget::spendOnSearch(bytes.size(), part.asBytes().size());
  size_t at =
      name == "find" ? bytes.find(part.asBytes()) : bytes.rfind(part.asBytes());
  return Value::integer(
      at == bytes.npos ? -1 : std::ssize(splitCharacters(bytes.substr(0, at))));
}

static Value caseMethod(string_view name, const Text &text,
                        const Arguments &arguments) {
  arguments.bind({});
  Text result;
  bool followsLetter = false;
  for (string_view character : splitCharacters(text.bytes())) {
    int32_t code = codePointOf(character);
    int32_t upper = utf8proc_toupper(code), lower = utf8proc_tolower(code);
    bool raises = name == "upper" || (name == "title" && !followsLetter) ||
                  (name == "capitalize" && result.size() == 0);
    followsLetter = upper != lower;
    result.append(raises && character == "ß"
                      ? (name == "upper" ? "SS" : "Ss")
                      : encodeCodePoint(raises ? upper : lower),
                  text.slice(character).runs().back().origin);
  }
  return text.size() == 0 ? text : result;
}

static Value joinMethod(string_view, const Text &text,
                        const Arguments &arguments) {
  Value::Items items = iterate(arguments.bind({"iterable"})[0]);
  for (const Value &item : items)
    item.asText();
  return joinTexts(items, text);
}

static Value formatMethod(string_view, const Text &text,
                          const Arguments &arguments) {
  Text result;
  size_t next = 0;
  for (string_view rest = text.bytes(); !rest.empty();) {
    size_t plain = std::min(rest.find_first_of("{}"), rest.size());
    result.append(text.slice(rest.substr(0, plain)));
    rest.remove_prefix(plain);
    if (rest.starts_with("{{") || rest.starts_with("}}"))
      result.append(text.slice(rest.substr(0, 1)));
    else if (rest.starts_with("{}") && next < arguments.positional.size())
      result.append(toText(arguments.positional[next++]));
    else if (!rest.empty())
      throw Problem("format is implemented only with an argument for each {}");
    rest.remove_prefix(std::min<size_t>(2, rest.size()));
  }
  return result;
}

using StringMethod = Value (*)(string_view, const Text &, const Arguments &);

static const std::map<string_view, StringMethod> &getStringMethods() {
  static const std::map<string_view, StringMethod> methods = {
      {"strip", stripMethod},        {"lstrip", stripMethod},
      {"rstrip", stripMethod},       {"startswith", affixMethod},
      {"endswith", affixMethod},     {"removeprefix", affixMethod},
      {"removesuffix", affixMethod}, {"split", splitMethod},
      {"rsplit", splitMethod},       {"replace", replaceMethod},
      {"find", searchMethod},        {"rfind", searchMethod},
      {"count", searchMethod},       {"upper", caseMethod},
      {"lower", caseMethod},         {"title", caseMethod},
      {"capitalize", caseMethod},    {"join", joinMethod},
      {"format", formatMethod}};
  return methods;
}

bool isStringMethod(string_view name) {
  return getStringMethods().contains(name);
}

Value callStringMethod(string_view name, const Text &text,
                       const Arguments &arguments) {
  return getStringMethods().at(name)(name, text, arguments);
}

} // namespace ftc::jinja
