//===- PatternFile.h - A file of PDLL patterns ----------------------------===//

#ifndef FTC_PASSES_EXTENSION_PATTERNFILE_H
#define FTC_PASSES_EXTENSION_PATTERNFILE_H

#include "passes/extension/Hooks.h"

#include "mlir/IR/BuiltinOps.h"

#include <filesystem>

namespace ftc {

/// MLIR ships its PDLL parser as a program only.
struct PatternCompiler {
  /// mlir-pdll.
  std::filesystem::path program;
  /// The folder that holds ftc/Patterns.pdll.
  std::filesystem::path includes;
};

struct UserPattern {
  /// As in `FuseLinears (mine.pdll:4)`.
  std::string title;
  /// A module with this one pattern. As text, it suits any context.
  std::string pdl;
  Firings firings;
};

/// Refuses a file with a mistake, or with no pattern.
std::vector<UserPattern> readPatterns(const std::filesystem::path &path,
                                      const PatternCompiler &compiler);

/// Adds the dialects that `applyPatterns` needs.
void registerPatternDialects(mlir::DialectRegistry &registry);

/// Rewrites until nothing matches, and sets the patterns' firings at `hook`. A
/// pattern that breaks the IR or never stops is blamed as the user's mistake.
mlir::LogicalResult applyPatterns(mlir::ModuleOp module,
                                  llvm::MutableArrayRef<UserPattern> patterns,
                                  const std::string &hook);

} // namespace ftc

#endif // FTC_PASSES_EXTENSION_PATTERNFILE_H
