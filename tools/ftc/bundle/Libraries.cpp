//===- Libraries.cpp - The shared libraries of a bundle -------------------===//

#include "tools/ftc/bundle/Libraries.h"

#include "support/Error.h"
#include "support/Files.h"
#include "tools/ftc/Installation.h"

#include "llvm/InterfaceStub/ELFObjHandler.h"
#include "llvm/InterfaceStub/IFSStub.h"

namespace fs = std::filesystem;

static std::vector<std::string> listNeededLibraries(const fs::path &path) {
  ftc::MappedFile file(path);
  auto stub = llvm::ifs::readELFFile({file.bytes(), path.native()});
  if (!stub)
    ftc::fail("{}: {}", path.string(), llvm::toString(stub.takeError()));
  return (*stub)->NeededLibs;
}

/// These work only with the loader that they came with.
static bool isPartOfGlibc(llvm::StringRef name) {
  static constexpr std::array stems = {
      "ld-linux-x86-64", "libc",  "libdl",    "libm",
      "libpthread",      "librt", "libresolv"};
  return llvm::is_contained(stems, name.split(".so").first);
}

void ftc::copyLibraries(const fs::path &program, std::vector<std::string> named,
                        const fs::path &folder) {
  createFolders(folder);
  std::vector<fs::path> sources = Installation::get().listLibraryFolders();
  llvm::append_range(named, listNeededLibraries(program));
  while (!named.empty()) {
    std::string name = named.back();
    named.pop_back();
    if (isPartOfGlibc(name))
      continue;
    for (const fs::path &source : sources)
      if (fs::exists(source / name) && !fs::exists(folder / name)) {
        fs::copy_file(source / name, folder / name);
        llvm::append_range(named, listNeededLibraries(folder / name));
      }
  }
}
