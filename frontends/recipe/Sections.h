//===- Sections.h - Turns a recipe's sections into settings ---------------===//

#ifndef FTC_FRONTENDS_RECIPE_SECTIONS_H
#define FTC_FRONTENDS_RECIPE_SECTIONS_H

#include "frontends/recipe/Program.h"
#include "support/settings/Settings.h"

#include <set>

namespace ftc::recipe {

/// The definition that a section chooses.
struct Choice {
  const Definition *definition = nullptr;
  /// Where it was chosen, or else where it is defined.
  Span span;
};

struct Sections {
  Settings settings;
  std::map<Definition::Kind, Choice> choices;
  /// The names in `optimizer.groups`.
  std::set<std::string> groups;
  std::vector<std::string> notes;
};

Sections readSections(const Program &program,
                      std::span<const std::string> overrides);

/// Whether the compiler gives this argument, rather than a key.
bool isSupplied(Definition::Kind kind, std::string_view argument);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_SECTIONS_H
