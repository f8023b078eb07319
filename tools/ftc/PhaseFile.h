//===- PhaseFile.h - The IR after a phase, to edit and go on from ---------===//

#ifndef FTC_TOOLS_FTC_PHASEFILE_H
#define FTC_TOOLS_FTC_PHASEFILE_H

#include "passes/Pipeline.h"
#include "support/settings/Settings.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <filesystem>

namespace ftc {

/// Its place in `getPhases`, if there is such a phase.
std::optional<size_t> findPhase(llvm::StringRef name);

struct PhaseFile {
  /// The module's attributes record the phase, `compiledFor`, and the settings
  /// that are compiled in.
  static std::string print(mlir::ModuleOp module, const Phase &phase,
                           llvm::StringRef compiledFor,
                           const Settings &settings);
  /// Refuses a file that is not valid IR, or names no phase.
  static PhaseFile read(const std::filesystem::path &path,
                        mlir::MLIRContext &context);

  /// Refuses a value that the file would override.
  void requireSameSettings(const Settings &settings) const;
  /// Refuses the file unless its plan has the weights of the recipe's `own`.
  void requireSameWeights(mlir::ModuleOp resumed, mlir::ModuleOp own) const;

  std::filesystem::path path;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// How many phases it has been through.
  size_t phasesDone = 0;
  /// The options that those phases have built into it.
  std::string compiledFor;
  /// The value of each compiled-in key, as text.
  mlir::DictionaryAttr compiledIn;
};

} // namespace ftc

#endif // FTC_TOOLS_FTC_PHASEFILE_H
