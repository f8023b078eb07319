//===- PluginFile.h - A shared library of passes --------------------------===//

#ifndef FTC_PASSES_EXTENSION_PLUGINFILE_H
#define FTC_PASSES_EXTENSION_PLUGINFILE_H

#include "passes/extension/Hooks.h"

#include "mlir/Pass/Pass.h"

#include <filesystem>

namespace ftc {

struct PluginPass {
  /// As in `fuse-swiglu (libfuse_swiglu.so)`.
  std::string title;
  std::string hook;
  std::unique_ptr<mlir::Pass> (*create)();
  /// How many functions it changed.
  Firings firings;
};

/// Refuses a file that is no plugin for this ftc, or that has no pass.
std::vector<PluginPass> loadPlugin(const std::filesystem::path &path);

} // namespace ftc

#endif // FTC_PASSES_EXTENSION_PLUGINFILE_H
