//===- Values.cpp - Reading the value of a key ----------------------------===//

#include "support/Files.h"
#include "support/HubName.h"
#include "support/Suggest.h"
#include "support/settings/Settings.h"
#include "support/syntax/ExprParser.h"

#include <cmath>
#include <cstdlib>

namespace fs = std::filesystem;

namespace ftc {

using syntax::Expr;

static bool pathExists(const fs::path &path) {
  std::error_code error;
  return fs::exists(path, error);
}

static fs::path resolvePath(const std::string &text, const fs::path &folder) {
  const char *home = std::getenv("HOME");
  fs::path path = home && text.starts_with("~/")
                      ? fs::path(home) / text.substr(2)
                      : folder / text;
  // Dropping `x/..` is wrong where x is a link, so only the system may do it.
  std::error_code error;
  if (std::ranges::count(path, fs::path("..")))
    if (fs::path real = fs::weakly_canonical(path, error); !error)
      path = real;
  path = path.lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

/// Whether a string starts with text from the environment.
static bool startsInEnvironment(const Expr &expr) {
  return expr.kind == Expr::Kind::Operator
             ? startsInEnvironment(expr.operands.front())
             : !findVariablesSet(expr).empty();
}

/// Whether a source's word names a model, as `resnet18` does.
static bool isShortName(const Key &key, const std::string &text) {
  return key.type == KeyType::ModelSource && text != "none" && text != "auto" &&
         std::ranges::count(key.words, text);
}

/// Makes a path absolute, and leaves a hub id or a built-in name as it is.
static std::string resolveLocation(const Key &key, const std::string &text,
                                   const Expr &expr, const fs::path &folder) {
  if (key.name == "model.tokenizer" && text == "bytes")
    return text;
  // An address is the hub's, or else shown as typed in an error.
  if (text.find("://") != std::string::npos)
    return text;
  fs::path path = resolvePath(text, folder);
  if (startsInEnvironment(expr)) {
    fs::path typed = resolvePath(text, fs::current_path());
    if (pathExists(typed) || !pathExists(path))
      path = typed;
  }
  bool isName = isHubId(text) || isShortName(key, text);
  return key.type == KeyType::ModelSource && isName && !pathExists(path)
             ? text
             : path.string();
}

static bool meansNoValue(const Key &key, const Constant &value) {
  if (key.type == KeyType::Word)
    return value.text() == "auto";
  // A quoted "none" is a string like any other, where a string is wanted.
  bool isWord = value.as<Word>() || (value.text() && !key.takesText());
  return isWord && std::ranges::count(key.words, *value.text()) &&
         !isShortName(key, *value.text());
}

/// Where a key has short names, another bare word is a mistake for one of them,
/// and no model to ask the hub for.
static std::optional<std::string>
findShortNameProblem(const Key &key, const std::string &location) {
  std::vector<std::string> names = key.words;
  std::erase_if(names,
                [&](const auto &word) { return !isShortName(key, word); });
  if (names.empty() || isShortName(key, location) ||
      location.find('/') != location.npos)
    return std::nullopt;
  return fmt::format("{} must be one of {}, a folder, or a hub id such as "
                     "\"owner/model\", not '{}'",
                     key.name, quotedList(names), location);
}

Constant Settings::get(KeyName name) const {
  const Entry &entry = getEntry(name);
  const Key &key = entry.key;
  if (entry.expression.empty() && entry.place.empty())
    refuse("{} has no value; set it in the recipe", name);
  Expr expr;
  Constant value;
  try {
    expr = syntax::ExprParser::parseText(entry.expression);
    value = evaluateConstant(expr);
  } catch (const InputError &error) {
    bool isBare =
        key.takesText() && entry.expression.find('"') == std::string::npos;
    reject(name, isBare ? fmt::format("put this text between double quotes: {}",
                                      quoteString(entry.expression))
                        : error.what());
  }

  std::optional<std::string> problem = key.findProblem(value);
  if (findInvalidUtf8(value.str()) != std::string_view::npos)
    problem = "is not valid UTF-8";
  if (problem) {
    std::vector<std::string> variables = findVariablesSet(expr);
    reject(name,
           fmt::format("{} {}{}", name, *problem,
                       variables.empty() ? ""
                                         : " (the environment sets " +
                                               quotedList(variables) + ")"));
  }
  bool isLocation = key.takesText() && key.type != KeyType::String &&
                    key.type != KeyType::Strings;
  if (isLocation && value.text() && !meansNoValue(key, value)) {
    std::string location =
        resolveLocation(key, *value.text(), expr, entry.folder);
    if (std::optional<std::string> mistake =
            findShortNameProblem(key, location))
      reject(name, *mistake);
    return {location};
  }
  if (const auto *list = value.as<Constant::List>(); list && isLocation) {
    Constant::List paths;
    for (const Constant &item : *list) {
      bool isSpelledOut = expr.kind == Expr::Kind::List;
      paths.push_back({resolveLocation(
          key, item.text().value_or(""),
          isSpelledOut ? expr.operands[paths.size()] : expr, entry.folder)});
    }
    return {paths};
  }
  return value;
}

bool Settings::hasValue(KeyName key) const {
  return contains(key) && !meansNoValue(getKey(key), get(key));
}

bool Settings::isSetByUser(KeyName key) const {
  return contains(key) && !getEntry(key).place.empty();
}

bool Settings::isSetByFlag(KeyName key) const {
  return contains(key) && getEntry(key).place.starts_with("--set ");
}

/// A getter that doesn't suit its key is the program's mistake.
template <typename Optional>
static auto expectValue(std::string_view key, const Optional &value) {
  if (!value)
    fail("internal error: {} has no value of the type asked for", key);
  return *value;
}

bool Settings::getBool(BoolKey key) const {
  return expectValue(key, get(key).as<bool>());
}

int64_t Settings::getInteger(IntegerKey key) const {
  return expectValue(key, get(key).integer());
}

double Settings::getNumber(NumberKey key) const {
  return expectValue(key, get(key).number());
}

std::string Settings::getString(TextKey key) const {
  return expectValue(key, get(key).text());
}

fs::path Settings::getPath(TextKey key) const { return getString(key); }

static Constant::List asList(const Constant &value) {
  const auto *list = value.as<Constant::List>();
  return list ? *list : Constant::List{value};
}

std::vector<std::string> Settings::getStrings(TextsKey key) const {
  std::vector<std::string> strings;
  for (const Constant &item : asList(get(key)))
    strings.push_back(expectValue(key, item.text()));
  return strings;
}

std::vector<int64_t> Settings::getIntegers(KeyNameOf<KeyType::Size> key) const {
  std::vector<int64_t> integers;
  for (const Constant &item : asList(get(key)))
    integers.push_back(expectValue(key, item.integer()));
  return integers;
}

std::vector<Interval>
Settings::getIntervals(KeyNameOf<KeyType::Intervals> key) const {
  std::vector<Interval> intervals;
  for (const Constant &item : asList(get(key))) {
    if (const auto *quantity = item.as<Quantity>())
      intervals.push_back(
          {quantity->amount, quantity->unit == Quantity::Unit::Epochs
                                 ? Interval::Unit::Epochs
                                 : Interval::Unit::Seconds});
    else if (item.number())
      intervals.push_back({*item.number(), Interval::Unit::Steps});
  }
  return intervals;
}

MemoryBudget Settings::getMemory(KeyNameOf<KeyType::Memory> key) const {
  Constant value = get(key);
  const auto *quantity = value.as<Quantity>();
  if (!quantity)
    return {expectValue(key, value.number()), false};
  if (quantity->unit == Quantity::Unit::Percent)
    return {quantity->amount / 100, true};
  return {quantity->amount, false};
}

bool Settings::isNumber(KeyName key) const {
  return get(key).number().has_value();
}

std::optional<int64_t> Settings::findInteger(IntegerKey key) const {
  return hasValue(key) ? std::optional(getInteger(key)) : std::nullopt;
}

std::optional<double> Settings::findNumber(NumberKey key) const {
  return hasValue(key) ? std::optional(getNumber(key)) : std::nullopt;
}

std::optional<std::string> Settings::findString(TextKey key) const {
  return hasValue(key) ? std::optional(getString(key)) : std::nullopt;
}

double Settings::getVariable(KeyName key, int64_t totalSteps) const {
  if (!hasValue(key))
    return HUGE_VAL;
  if (getKey(key).type == KeyType::StepsOrFraction && get(key).as<double>())
    return std::ceil(getNumber(key) * static_cast<double>(totalSteps));
  return getNumber(key);
}

} // namespace ftc
