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

void ftc::copyLibraries(const fs::path &program, std::vector<std::string> named,
                        const fs::path &folder) {
  createFolders(folder);
  std::vector<fs::path> sources = Installation::get().listLibraryFolders();
  llvm::append_range(named, listNeededLibraries(program));
  while (!named.empty()) {
    std::string name = named.back();
    named.pop_back();
    for (const fs::path &source : sources)
      if (fs::exists(source / name) && !fs::exists(folder / name)) {
        fs::copy_file(source / name, folder / name);
        llvm::append_range(named, listNeededLibraries(folder / name));
      }
  }
}
