//===- Groups.cpp - Parameters with their own optimizer keys --------------===//

#include "frontends/recipe/Groups.h"

#include "support/Glob.h"
#include "support/Suggest.h"

namespace ftc::recipe {

using syntax::refuseAt;

constexpr std::string_view groupsPrefix = "optimizer.groups.";

static std::string nameGroupKey(std::string_view group,
                                std::string_view argument) {
  return fmt::format("{}{}.{}", groupsPrefix, group, argument);
}

/// Says what is wrong, if a group can't have such a key.
static std::optional<std::string> declareGroupKey(Sections &sections,
                                                  const std::string &group,
                                                  const std::string &name) {
  Settings &settings = sections.settings;
  if (sections.groups.insert(group).second)
    settings.declare({.name = nameGroupKey(group, "match"),
                      .type = KeyType::Strings,
                      .fallback = quoteString(group),
                      .compiledIn = true});
  if (settings.contains(nameGroupKey(group, name)))
    return std::nullopt;

  std::vector<std::string> names = {"match"};
  const Definition &optimizer =
      *sections.choices.at(Definition::Kind::Optimizer).definition;
  for (const Argument &argument : optimizer.arguments)
    if (!isSupplied(optimizer.kind, argument.name))
      names.push_back(argument.name);
  if (!std::ranges::count(names, name))
    return fmt::format("a group has no key '{}'; its keys are {}", name,
                       quotedList(names));
  Key key = settings.getKey("optimizer." + name);
  key.name = nameGroupKey(group, name);
  settings.declare(std::move(key));
  return std::nullopt;
}

static const std::vector<Expr> &getGroupEntries(const Expr &map) {
  if (map.kind != Expr::Kind::Map)
    refuseAt(map.span, "expected a map, as in groups = {{ encoder = "
                       "{{ lr = 1e-4 }} }}");
  return map.operands;
}

void declareGroups(Sections &sections, const Expr *written,
                   std::span<const std::string> overrides,
                   const std::filesystem::path &folder) {
  for (const Expr &group :
       written ? std::span(getGroupEntries(*written)) : std::span<const Expr>())
    for (const Expr &entry : getGroupEntries(group.operands.front())) {
      if (auto problem = declareGroupKey(sections, group.text, entry.text))
        refuseAt(entry.span, "{}", *problem);
      sections.settings.assign(nameGroupKey(group.text, entry.text),
                               entry.operands.front(), folder);
    }

  for (const std::string &given : overrides)
    for (const std::string &assignment : Settings::spellOut(given)) {
      std::string key(Settings::keyOf(assignment));
      if (!key.starts_with(groupsPrefix))
        continue;
      key.erase(0, groupsPrefix.size());
      size_t dot = key.find('.');
      if (auto problem = declareGroupKey(sections, key.substr(0, dot),
                                         key.substr(dot + 1)))
        refuse("--set {}: {}", given, *problem);
    }
}

std::string findGroupKey(const Settings &settings, const std::string &group,
                         const std::string &argument) {
  std::string own = nameGroupKey(group, argument);
  return settings.contains(own) ? own : "optimizer." + argument;
}

bool isNamedBy(const std::string &pattern, const std::string &name) {
  return matchesGlob(pattern, name) || matchesGlob(pattern + ".*", name);
}

std::map<std::string, std::string>
assignGroups(const Sections &sections,
             std::span<const std::string> parameters) {
  const Settings &settings = sections.settings;
  std::map<std::string, std::string> groups;
  for (const std::string &group : sections.groups) {
    std::string key = nameGroupKey(group, "match");
    for (const std::string &pattern : settings.getStrings(key)) {
      bool matches = false;
      for (const std::string &name : parameters) {
        if (!isNamedBy(pattern, name))
          continue;
        matches = true;
        if (auto entry = groups.emplace(name, group).first;
            entry->second != group)
          settings.reject(key, fmt::format("'{}' is in the groups '{}' and "
                                           "'{}'; narrow the match of one",
                                           name, entry->second, group));
      }
      if (!matches)
        settings.reject(
            key, fmt::format("the group '{}' is for '{}', which is no trained "
                             "parameter; give it a match, such as \"{}\"",
                             group, pattern, parameters.front()));
    }
  }
  return groups;
}

} // namespace ftc::recipe
