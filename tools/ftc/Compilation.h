//===- Compilation.h - One recipe, on its way to a trainer ----------------===//

#ifndef FTC_TOOLS_FTC_COMPILATION_H
#define FTC_TOOLS_FTC_COMPILATION_H

#include "frontends/recipe/Recipe.h"
#include "passes/extension/Extensions.h"
#include "tools/ftc/CodeTarget.h"
#include "tools/ftc/DumpFolder.h"
#include "tools/ftc/PhaseFile.h"

namespace ftc {

class Reproducer;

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
  /// After `plan`: the metrics that the step computes, without `metric/`.
  std::vector<std::string> listMetrics() const;
  /// After `plan`: a trainer's own object, with that recipe document in it.
  std::string buildObject(const Json &recipeDocument);
  void writeTrainer(const std::filesystem::path &path);
  /// Writes the IR after the phase `compileTo`.
  void writePhase(const std::filesystem::path &path);

  /// Equal for compilations that give the same trainer.
  std::string getFingerprint() const;

private:
  ImportedRecipe readRecipe(std::span<const std::string> overrides);
  /// Leaves `shape` and `module` as the plan that was chosen.
  void fitMemory();
  void readResumedFile();
  /// Takes that file through the rest of the phases that `own` has been.
  mlir::OwningOpRef<mlir::ModuleOp> resume(mlir::ModuleOp own);
  /// Sets `module` to what the phases make of a copy of `input`.
  void runPhases(mlir::ModuleOp input, llvm::ArrayRef<Phase> phases);
  void runPhase(const Phase &phase, mlir::ModuleOp subject,
                Reproducer &reproducer);
  void showPhase(const Phase &phase);
  /// The last phase, unless a resumed file has been through it.
  void emit();
  std::string describeShape() const;
  std::string blameFailure() const;

  CompileOptions options;
  std::unique_ptr<CodeTarget> target;
  Extensions extensions;
  mlir::MLIRContext context;
  ImportedRecipe recipe;
  PipelineOptions shape;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Json memoryReport;
  std::optional<DumpFolder> dumps;
  std::optional<PhaseFile> resumed;
  /// What `compileTo` and `explainsFusion` ask for.
  std::string stoppedText, fusionReport;
  /// While the search for a plan tries a shape that may not be kept.
  bool isTrial = false;
};

} // namespace ftc

#endif // FTC_TOOLS_FTC_COMPILATION_H
