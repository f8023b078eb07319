//===- Installation.cpp - Where ftc finds its own files -------------------===//

#include "tools/ftc/Installation.h"

const ftc::Installation &ftc::Installation::get() {
  static const Installation installation = [] {
    auto program = std::filesystem::canonical("/proc/self/exe");
    auto share = program.parent_path().parent_path() / "share" / "ftc";
    return Installation{.program = program,
                        .library = std::filesystem::canonical(share / "std"),
                        .cudaPrelude = share / "cuda",
                        .linker = share / "ld.lld"};
  }();
  return installation;
}

std::filesystem::path
ftc::Installation::getLinkArguments(std::string_view target) const {
  return linker.parent_path() / std::format("trainer-{}.rsp", target);
}
