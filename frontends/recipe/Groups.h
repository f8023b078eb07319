//===- Groups.h - Parameters with their own optimizer keys ----------------===//

#ifndef FTC_FRONTENDS_RECIPE_GROUPS_H
#define FTC_FRONTENDS_RECIPE_GROUPS_H

#include "frontends/recipe/Sections.h"

namespace ftc::recipe {

/// Turns each entry of `optimizer.groups`, in the recipe or in `overrides`,
/// into a key `optimizer.groups.GROUP.KEY` that is like `optimizer.KEY`.
/// `written` is the recipe's map, or null.
void declareGroups(Sections &sections, const Expr *written,
                   std::span<const std::string> overrides,
                   const std::filesystem::path &folder);

/// The key that holds a group's own value of an optimizer's argument, or else
/// the optimizer's. The group may be empty, for none.
std::string findGroupKey(const Settings &settings, const std::string &group,
                         const std::string &argument);

/// Whether a path or pattern of a recipe covers the parameter `name`.
bool isNamedBy(const std::string &pattern, const std::string &name);

/// The group of each of `parameters` that is in one. Refuses a pattern that
/// covers none, and a parameter in two groups.
std::map<std::string, std::string>
assignGroups(const Sections &sections, std::span<const std::string> parameters);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_GROUPS_H
