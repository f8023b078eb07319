//===- Extensions.h - The patterns and plugins that a user gave -----------===//

#ifndef FTC_PASSES_EXTENSION_EXTENSIONS_H
#define FTC_PASSES_EXTENSION_EXTENSIONS_H

#include "passes/extension/PatternFile.h"
#include "passes/extension/PluginFile.h"

namespace ftc {

struct Extensions {
  /// Refuses a file that can't be used.
  static Extensions load(const std::vector<std::string> &patternFiles,
                         const std::vector<std::string> &pluginFiles,
                         const PatternCompiler &compiler);

  bool isUsedAt(const std::string &hook) const;

  /// A line for each pattern and pass, with what it did.
  std::string describeFirings() const;

  std::vector<UserPattern> patterns;
  std::vector<PluginPass> passes;
  /// Changes with the files' contents and order, and with what they include.
  std::string fingerprint;
};

/// `run-extensions`: the patterns, then the passes of `hook`, and then
/// `model-simplify` if any of them changed something.
std::unique_ptr<mlir::Pass> createRunExtensionsPass(Extensions &extensions,
                                                    const std::string &hook);

} // namespace ftc

#endif // FTC_PASSES_EXTENSION_EXTENSIONS_H
