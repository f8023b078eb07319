//===- Recipe.h - Turns a recipe into IR ----------------------------------===//

#ifndef FTC_FRONTENDS_RECIPE_RECIPE_H
#define FTC_FRONTENDS_RECIPE_RECIPE_H

#include "support/settings/Settings.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace ftc {

struct ImportedRecipe {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Settings settings;
  /// The recipe document of docs/abi.md.
  Json document;
  /// The recipe, its imports and the library.
  std::vector<std::filesystem::path> sources;
  /// Things to tell the user that are not errors.
  std::vector<std::string> notes;
};

/// Reads a recipe, applies `--set` assignments, and traces the definitions
/// that it chooses. `library` is the folder recipes/std. Throws InputError.
ImportedRecipe importRecipe(const std::filesystem::path &path,
                            std::span<const std::string> overrides,
                            mlir::MLIRContext &context,
                            const std::filesystem::path &library);

} // namespace ftc

#endif // FTC_FRONTENDS_RECIPE_RECIPE_H
