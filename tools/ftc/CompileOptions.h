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
  std::string arch = "native";
  bool optimized = true;
  /// Empty for no dumps.
  std::filesystem::path dumpFolder;
};

} // namespace ftc

#endif // FTC_TOOLS_FTC_COMPILEOPTIONS_H
