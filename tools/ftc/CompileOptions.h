//===- CompileOptions.h - What the command line says about compiling ------===//

#ifndef FTC_TOOLS_FTC_COMPILEOPTIONS_H
#define FTC_TOOLS_FTC_COMPILEOPTIONS_H

#include <filesystem>
#include <string>
#include <vector>

namespace ftc {

struct CompileOptions {
  std::filesystem::path recipe;
  std::vector<std::string> overrides;
  /// cpu or cuda.
  std::string target;
  /// Empty for this machine's device, or the usual ones if it has none.
  std::string arch;
  /// The GPU that is this machine's device.
  int gpu = 0;
  bool optimized = true;
  /// No code will be made, so none of the target's tools is needed.
  bool onlyPlans = false;
  /// PDLL files, and shared libraries of passes.
  std::vector<std::string> patterns, plugins;
  /// Empty for no dumps.
  std::filesystem::path dumpFolder;
  /// If not empty: the phase to stop after, and the dump to go on from.
  std::string compileTo;
  std::filesystem::path compileFrom;
  bool explainsFusion = false;

  /// Whether anything is made of the IR between phases.
  bool showsPhases() const {
    return !dumpFolder.empty() || !compileTo.empty() || explainsFusion;
  }
};

} // namespace ftc

#endif // FTC_TOOLS_FTC_COMPILEOPTIONS_H
