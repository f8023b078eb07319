//===- Installation.cpp - Where ftc finds its own files -------------------===//

#include "tools/ftc/Installation.h"

#include "support/Files.h"

#include <fmt/format.h>

const ftc::Installation &ftc::Installation::get() {
  static const Installation installation = [] {
    auto program = std::filesystem::canonical("/proc/self/exe");
    auto prefix = program.parent_path().parent_path();
    auto share = prefix / "share" / "ftc";
    return Installation{.program = program,
                        .library = std::filesystem::canonical(share / "std"),
                        .cudaPrelude = share / "cuda",
                        .linker = share / "ld.lld",
                        .archives = prefix / "lib",
                        .modules = share,
                        .headers = prefix / "include",
                        .patternCompiler = share / "mlir-pdll"};
  }();
  return installation;
}

std::vector<std::filesystem::path>
ftc::Installation::listLibraryFolders() const {
  std::string line = readText(modules / "library-path");
  return {line.substr(0, line.find('\n')), modules};
}

std::filesystem::path
ftc::Installation::getLinkArguments(std::string_view target) const {
  return linker.parent_path() / fmt::format("trainer-{}.rsp", target);
}
