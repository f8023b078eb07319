//===- Installation.h - Where ftc finds its own files ---------------------===//

#ifndef FTC_TOOLS_FTC_INSTALLATION_H
#define FTC_TOOLS_FTC_INSTALLATION_H

#include <filesystem>
#include <vector>

namespace ftc {

struct Installation {
  /// Looks beside the running program, so that it works from any folder.
  static const Installation &get();

  std::filesystem::path program;
  /// The library of layers, models, losses and optimizers.
  std::filesystem::path library;
  /// The headers that CUDA kernels are written on.
  std::filesystem::path cudaPrelude;
  std::filesystem::path linker;
  /// The runtime's static libraries.
  std::filesystem::path archives;
  /// The libraries that a trainer loads on first use.
  std::filesystem::path modules;
  /// What plugins and patterns include.
  std::filesystem::path headers;
  std::filesystem::path patternCompiler;

  /// The folders of the shared libraries that trainers use.
  std::vector<std::filesystem::path> listLibraryFolders() const;

  /// The linker's arguments for everything in a trainer but its own object.
  std::filesystem::path getLinkArguments(std::string_view target) const;
};

} // namespace ftc

#endif // FTC_TOOLS_FTC_INSTALLATION_H
