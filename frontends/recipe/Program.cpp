//===- Program.cpp - A recipe with its imports and the library ------------===//

#include "frontends/recipe/Program.h"

#include "support/Files.h"

#include <set>

namespace fs = std::filesystem;

namespace ftc::recipe {

using syntax::refuseAt;

static bool isInLibrary(const Definition &definition) {
  return definition.span.source->isLibrary;
}

/// The same for every spelling of a file's path.
static fs::path identify(const fs::path &path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  return error ? fs::absolute(path) : real;
}

Program::Program(const fs::path &recipe, const fs::path &library)
    : recipe(recipe) {
  std::set<fs::path> libraryFiles;
  std::error_code error;
  for (const fs::directory_entry &entry :
       fs::directory_iterator(library, error))
    if (entry.path().extension() == ".ftc")
      libraryFiles.insert(entry.path());
  if (libraryFiles.empty())
    fail("the standard library is missing from {}", library.string());
  for (const fs::path &file : libraryFiles)
    load(file, /*isLibrary=*/true);
  recipeSections = load(recipe, /*isLibrary=*/false);
}

std::vector<Section> Program::load(const fs::path &path, bool isLibrary) {
  auto source = std::make_shared<syntax::Source>(syntax::Source{
      isLibrary ? "std/" + path.filename().string() : path.string(),
      readText(path), isLibrary});
  if (size_t bad = findInvalidUtf8(source->text); bad != std::string::npos)
    refuse("{}: this is not UTF-8 text; save the file as UTF-8",
           Span{source, bad, bad}.place());
  files.push_back(identify(path));

  File file = parseFile(source);
  for (const Token &name : file.imports)
    import(name, path.parent_path());
  for (Definition &definition : file.definitions)
    add(std::move(definition));
  return std::move(file.sections);
}

void Program::import(const Token &name, const fs::path &folder) {
  fs::path path = folder / name.text;
  std::error_code error;
  if (!fs::is_regular_file(path, error))
    refuseAt(name.span, "there is no file {}{}", path.string(),
             name.text.starts_with("std/")
                 ? "; the library is in scope without an import"
                 : "");
  if (std::ranges::count(files, identify(path)))
    return;
  std::vector<Section> sections = load(path, /*isLibrary=*/false);
  if (!sections.empty())
    refuseAt(sections.front().name.span,
             "an imported file holds only definitions; move this section to "
             "the recipe");
}

void Program::add(Definition definition) {
  using enum Definition::Kind;
  constexpr size_t mostDefinitions = 10'000;
  if (definitions.size() == mostDefinitions)
    refuseAt(definition.span,
             "a recipe and its imports have at most {} definitions; remove "
             "those that it doesn't use",
             mostDefinitions);
  // A call can't tell these three apart, so they share their names.
  const Definition *earlier =
      definition.kind <= Model ? find(definition.name, {Function, Layer, Model})
                               : find(definition.name, {definition.kind});
  if (earlier && isInLibrary(*earlier) == isInLibrary(definition))
    refuseAt(definition.span, "'{}' is already defined at {}", definition.name,
             earlier->span.place());
  definitions.push_back(std::move(definition));
}

const Definition *Program::find(std::string_view name,
                                std::initializer_list<Definition::Kind> kinds,
                                bool fromLibrary) const {
  for (const Definition &each : llvm::reverse(definitions))
    if (each.name == name && std::ranges::count(kinds, each.kind) &&
        (!fromLibrary || isInLibrary(each)))
      return &each;
  return nullptr;
}

std::vector<std::string>
Program::namesOf(std::initializer_list<Definition::Kind> kinds) const {
  std::vector<std::string> names;
  for (const Definition &definition : definitions)
    if (std::ranges::count(kinds, definition.kind))
      names.push_back(definition.name);
  return names;
}

} // namespace ftc::recipe
