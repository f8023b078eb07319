//===- Compilation.h - One recipe, on its way to a trainer ----------------===//

#ifndef FTC_TOOLS_FTC_COMPILATION_H
#define FTC_TOOLS_FTC_COMPILATION_H

#include "frontends/recipe/Recipe.h"
#include "passes/extension/Extensions.h"
#include "tools/ftc/CodeTarget.h"

namespace ftc {

class Compilation {
public:
  /// Imports the recipe. This and the methods below throw an InputError for a
  /// mistake in it.
  explicit Compilation(CompileOptions options);

  const ImportedRecipe &getRecipe() const { return recipe; }
  const Extensions &getExtensions() const { return extensions; }

  /// Runs every phase that can find fault with a recipe, which includes
  /// fitting it into memory.
  void plan();
  /// After `plan`: the document of `ftc plan --json`.
  const Json &getMemoryReport() const { return memoryReport; }
  void writeTrainer(const std::filesystem::path &path);

  /// Equal for compilations that give the same trainer.
  std::string getFingerprint() const;

private:
  ImportedRecipe readRecipe(std::span<const std::string> overrides);
  /// Leaves `shape` and `module` as the plan that was chosen.
  void fitMemory();
  void runPhases(llvm::ArrayRef<Phase> phases);
  void dump(const std::string &name, const std::string &text);

  CompileOptions options;
  std::unique_ptr<CodeTarget> target;
  Extensions extensions;
  mlir::MLIRContext context;
  ImportedRecipe recipe;
  PipelineOptions shape;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Json memoryReport;
  /// While the search for a plan tries a shape that may not be kept.
  bool isTrial = false;
};

} // namespace ftc

#endif // FTC_TOOLS_FTC_COMPILATION_H
