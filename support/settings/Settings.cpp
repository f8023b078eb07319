//===- Settings.cpp - Filling, checking and storing the table of keys -----===//

#include "support/settings/Settings.h"

#include "support/Files.h"
#include "support/Suggest.h"
#include "support/settings/ForeignNames.h"
#include "support/syntax/ExprParser.h"

#include <charconv>
#include <cmath>
#include <utility>

namespace fs = std::filesystem;

namespace ftc {

void Settings::declare(Key key) {
  std::string name = key.name;
  std::string fallback = key.fallback;
  entries[name] = {std::move(key), std::move(fallback)};
}

void Settings::declareAll(std::span<const BuiltInKey> table) {
  for (const BuiltInKey &key : table)
    declare({std::string(key.name),
             key.type,
             std::string(key.fallback),
             key.range,
             {key.words.begin(), std::ranges::find(key.words, "")},
             key.compiledIn,
             key.affectsResult});
}

void Settings::declareCommonKeys() {
  declareAll(keys::common);
  Key choice{.name = "data.kind",
             .type = KeyType::Word,
             .fallback = std::string(kinds::all[0]->name),
             .compiledIn = true};
  for (const DataKind *kind : kinds::all)
    choice.words.emplace_back(kind->name);
  declare(std::move(choice));
}

void Settings::declareKeysOf(const DataKind &kind) {
  for (std::span<const BuiltInKey> table : kind.keys)
    declareAll(table);
}

const DataKind &Settings::getDataKind() const {
  return **std::ranges::find(kinds::all, getString("data.kind"),
                             &DataKind::name);
}

void Settings::setDefault(KeyName key, std::string expression) {
  if (!isSetByUser(key))
    getEntry(key).expression = std::move(expression);
}

bool Settings::contains(KeyName key) const { return entries.contains(key); }

const Settings::Entry &Settings::getEntry(std::string_view key) const {
  auto found = entries.find(key);
  if (found == entries.end())
    refuse("{}", explainUnknown(key));
  return found->second;
}

Settings::Entry &Settings::getEntry(std::string_view key) {
  return const_cast<Entry &>(std::as_const(*this).getEntry(key));
}

const Key &Settings::getKey(KeyName key) const { return getEntry(key).key; }

std::string Settings::explainUnknown(std::string_view key) const {
  std::string_view section = key.substr(0, key.find('.') + 1);
  std::string_view name = key.substr(section.size());
  std::vector<std::string> all, siblings, namesakes;
  for (const auto &[other, entry] : entries) {
    all.push_back(other);
    if (other.ends_with(fmt::format(".{}", name)))
      namesakes.push_back(other);
    if (!section.empty() && other.starts_with(section) &&
        !other.ends_with(".kind"))
      siblings.push_back(other.substr(section.size()));
  }
  std::string hint;
  if (auto advice = translateForeignKey(name))
    hint = fmt::format("; {}", *advice);
  else if (auto nearest = nearestName(name, siblings))
    hint = fmt::format("; did you mean '{}{}'?", section, *nearest);
  else if (!namesakes.empty())
    hint = fmt::format("; did you mean '{}'?", namesakes.front());
  else if (!siblings.empty())
    hint = "; the section's keys are " + quotedList(siblings);
  else
    hint = didYouMean(key, all);
  return fmt::format("unknown key '{}'{}", key, hint);
}

void Settings::assign(KeyName key, const syntax::Expr &value,
                      const fs::path &folder) {
  Entry &entry = getEntry(key);
  entry.expression = value.span.text();
  entry.folder = folder;
  entry.place = value.span.place();
  entry.excerpt = value.span.excerpt();
}

/// Whether text given for a key that takes text stands for something else.
static bool isRecipeSyntax(const Key &key, std::string_view text) {
  if (std::ranges::count(key.words, text))
    return true;
  if (key.type == KeyType::Strings)
    return text.starts_with('[') || text.starts_with('"');
  if (key.type == KeyType::Paths || key.type == KeyType::PathsOrFraction)
    if (text.starts_with("[\"") || text.starts_with("[ \""))
      return true;
  double number = 0;
  const char *end = text.data() + text.size();
  return (key.type == KeyType::PathOrFraction ||
          key.type == KeyType::PathsOrFraction) &&
         !text.empty() && std::from_chars(text.data(), end, number).ptr == end;
}

std::string_view Settings::keyOf(std::string_view assignment) {
  size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    refuse("--set {}: expected section.key=value", assignment);
  std::string_view key = assignment.substr(0, equals);
  return key.substr(0, key.find_last_not_of(' ') + 1);
}

std::optional<std::string_view>
Settings::findOwner(std::string_view path) const {
  if (contains(path))
    return path;
  std::string_view key = path.substr(0, path.find('.', path.find('.') + 1));
  if (contains(key) &&
      (getKey(key).type == KeyType::Map || getKey(key).type == KeyType::Any))
    return key;
  return std::nullopt;
}

/// A map's entries have no types, so what is no value, such as a colour or an
/// address, is taken as text.
static std::string quoteUnlessValue(std::string_view text) {
  try {
    evaluateConstant(syntax::ExprParser::parseText(std::string(text)));
    return std::string(text);
  } catch (const InputError &) {
    return quoteString(text);
  }
}

/// The text of `map` with `value` at the dotted `path`. Anything but a map,
/// such as `none`, is replaced by one.
static std::string setInMap(const syntax::Expr &map, std::string_view path,
                            const std::string &value) {
  size_t dot = path.find('.');
  std::string_view name = path.substr(0, dot);
  auto replace = [&](const syntax::Expr &old) {
    return dot == path.npos ? value
                            : setInMap(old, path.substr(dot + 1), value);
  };
  std::string entries;
  bool isNew = true;
  if (map.kind == syntax::Expr::Kind::Map) {
    for (const syntax::Expr &entry : map.operands) {
      const syntax::Expr &old = entry.operands.front();
      isNew &= entry.text != name;
      entries += fmt::format("{} = {}, ", entry.text,
                             entry.text == name ? replace(old)
                                                : std::string(old.span.text()));
    }
  }
  if (isNew)
    entries += fmt::format("{} = {}", name, replace({}));
  return "{" + entries + "}";
}

std::vector<std::string> Settings::spellOut(std::string_view assignment) {
  std::string key(keyOf(assignment));
  if (!(key + ".").starts_with("optimizer.groups.") ||
      std::ranges::count(key, '.') > 2)
    return {std::string(assignment)};
  syntax::Expr map = syntax::ExprParser::parseText(
      std::string(assignment.substr(assignment.find('=') + 1)));
  if (map.kind != syntax::Expr::Kind::Map || map.operands.empty())
    refuse("--set {}: expected a map, or a key such as "
           "optimizer.groups.encoder.lr",
           assignment);
  std::vector<std::string> assignments;
  for (const syntax::Expr &entry : map.operands)
    std::ranges::move(spellOut(fmt::format("{}.{}={}", key, entry.text,
                                           entry.operands[0].span.text())),
                      std::back_inserter(assignments));
  return assignments;
}

void Settings::set(std::string_view assignment) {
  if (auto parts = spellOut(assignment); parts.front() != assignment) {
    for (const std::string &part : parts)
      set(part);
    return;
  }
  std::string_view key = keyOf(assignment);
  if (findInvalidUtf8(assignment) != std::string_view::npos)
    refuse("--set {}: the value is not valid UTF-8", key);
  std::optional<std::string_view> owner = findOwner(key);
  if (!owner)
    refuse("--set {}: {}", assignment, explainUnknown(key));
  std::string_view text = assignment.substr(assignment.find('=') + 1);
  Entry &entry = getEntry(*owner);
  if (owner != key)
    entry.expression = setInMap(syntax::ExprParser::parseText(entry.expression),
                                key.substr(owner->size() + 1),
                                owner == "log.mlflow" ? quoteString(text)
                                                      : quoteUnlessValue(text));
  else if (entry.key.takesText() && !isRecipeSyntax(entry.key, text))
    entry.expression = quoteString(text);
  else
    entry.expression = text;
  // A word means the same anywhere, and so leaves a cached trainer valid.
  if (entry.key.type != KeyType::Word)
    entry.folder = fs::current_path();
  entry.place = fmt::format("--set {}", assignment);
  entry.excerpt.clear();
}

void Settings::markCompiledIn(std::string_view key) {
  getEntry(key).key.compiledIn = true;
}

void Settings::reject(KeyName key, std::string_view problem) const {
  const Entry &entry = getEntry(key);
  if (entry.place.empty())
    refuse("{}: {}", key, problem);
  if (entry.excerpt.empty())
    refuse("{}: {}", entry.place, problem);
  refuse("{}: error: {}\n{}", entry.place, problem, entry.excerpt);
}

void Settings::validate() const {
  for (const auto &[key, entry] : entries)
    get(key);
}

static Json convertToJson(const Constant &value) {
  if (const auto *flag = value.as<bool>())
    return *flag;
  if (const auto *integer = value.as<int64_t>())
    return *integer;
  if (value.number() && std::isfinite(*value.number()))
    return *value.number();
  if (const auto *map = value.as<Constant::Map>()) {
    Json entries = Json::object();
    for (const auto &[name, item] : *map)
      entries[name] = convertToJson(item);
    return entries;
  }
  const auto *list = value.as<Constant::List>();
  if (!list)
    return value.text().value_or(value.str());
  Json items = Json::array();
  for (const Constant &item : *list)
    items.push_back(convertToJson(item));
  return items;
}

Json Settings::resolved() const {
  Json values = Json::object();
  for (const auto &[key, entry] : entries) {
    Constant value = get(key);
    // A warm-up of 1 is a step and one of 1.0 the run, yet JSON finds them
    // equal.
    bool isWholeRun = entry.key.type == KeyType::StepsOrFraction &&
                      value.as<double>() && value.number() == 1;
    values[key] = isWholeRun ? Json(value.str()) : convertToJson(value);
  }
  return values;
}

bool Settings::affectsResult(std::string_view key) const {
  return !contains(key) || getKey(key).affectsResult;
}

std::string Settings::listing() const {
  std::string lines;
  for (const auto &[key, entry] : entries) {
    std::string line = fmt::format("{} = {}", key, get(key).str());
    lines += entry.key.compiledIn ? fmt::format("{:<47} # compiled in\n", line)
                                  : line + "\n";
  }
  return lines;
}

Json Settings::toJson() const {
  Json table = Json::object();
  for (const auto &[name, entry] : entries) {
    table[name] = {{"type", entry.key.type},
                   {"range", entry.key.range},
                   {"words", entry.key.words},
                   {"affects_result", entry.key.affectsResult},
                   {"expression", entry.expression},
                   {"folder", entry.folder.string()},
                   {"place", entry.place},
                   {"excerpt", entry.excerpt}};
    if (entry.key.compiledIn)
      table[name]["compiled"] = convertToJson(get(name));
  }
  return table;
}

void Settings::requireUnchanged(std::string_view key,
                                const Json &compiled) const {
  Json current = convertToJson(get(key));
  if (current != compiled)
    reject(key, fmt::format("{} is compiled in as {}; recompile to make it {}",
                            key, compiled.dump(), current.dump()));
}

Settings Settings::fromJson(const Json &table,
                            std::span<const std::string> overrides) {
  Settings settings;
  for (const auto &[name, row] : table.items()) {
    Key key{.name = name,
            .type = row.at("type"),
            .range = row.at("range"),
            .words = row.at("words"),
            .compiledIn = row.contains("compiled"),
            .affectsResult = row.at("affects_result")};
    settings.entries[name] = {std::move(key), row.at("expression"),
                              row.at("folder").get<std::string>(),
                              row.at("place"), row.at("excerpt")};
  }

  // Another kind has other keys, so "recompile" must come before "unknown key".
  for (const std::string &assignment : overrides)
    if (settings.findOwner(keyOf(assignment)))
      settings.set(assignment);
  for (const auto &[name, row] : table.items())
    if (row.contains("compiled"))
      settings.requireUnchanged(name, row["compiled"]);
  for (const std::string &assignment : overrides)
    settings.set(assignment);
  settings.validate();
  return settings;
}

} // namespace ftc
