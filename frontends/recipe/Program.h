//===- Program.h - A recipe with its imports and the library --------------===//

#ifndef FTC_FRONTENDS_RECIPE_PROGRAM_H
#define FTC_FRONTENDS_RECIPE_PROGRAM_H

#include "frontends/recipe/Ast.h"

#include <filesystem>
#include <span>

namespace ftc::recipe {

class Program {
public:
  Program(const std::filesystem::path &recipe,
          const std::filesystem::path &library);

  /// The library sees only itself, and a user's definitions hide the library's.
  const Definition *find(std::string_view name,
                         std::initializer_list<Definition::Kind> kinds,
                         bool fromLibrary = false) const;
  std::vector<std::string>
  namesOf(std::initializer_list<Definition::Kind> kinds) const;

  const std::filesystem::path &path() const { return recipe; }
  std::span<const Section> sections() const { return recipeSections; }
  const std::vector<std::filesystem::path> &sources() const { return files; }

private:
  /// Adds a file's definitions and imports, and returns its sections.
  std::vector<Section> load(const std::filesystem::path &path, bool isLibrary);
  void import(const Token &name, const std::filesystem::path &folder);
  void add(Definition definition);

  std::filesystem::path recipe;
  std::vector<std::filesystem::path> files;
  /// The library's come first.
  std::vector<Definition> definitions;
  std::vector<Section> recipeSections;
};

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_PROGRAM_H
