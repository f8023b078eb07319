//===- Link.cpp - Links a generated object with the runtime ---------------===//

#include "tools/ftc/Link.h"

#include "passes/TemporaryPath.h"
#include "support/Error.h"
#include "support/Files.h"
#include "tools/ftc/Installation.h"

#include "llvm/Support/Program.h"

#include <unistd.h>

namespace fs = std::filesystem;

void ftc::linkTrainer(std::string_view object, std::string_view target,
                      const fs::path &trainer,
                      const std::vector<fs::path> &libraryFolders) {
  std::string staged =
      fmt::format("{}.{}.partial", fs::absolute(trainer).string(), getpid());
  std::string objectPath = staged + ".o";
  TemporaryPath objectFile(objectPath), stagedFile(staged);
  createFolders(fs::path(staged).parent_path());
  writeFile(objectPath, object);

  const Installation &installation = Installation::get();
  std::string linker = installation.linker, problem;
  std::string rest = "@" + installation.getLinkArguments(target).string();
  std::string archives = "-L" + installation.archives.string();
  std::string runPath = "--rpath=";
  for (const fs::path &folder : libraryFolders)
    runPath += (&folder == libraryFolders.data() ? "" : ":") + folder.string();
  if (llvm::sys::ExecuteAndWait(
          linker, {linker, "-o", staged, objectPath, archives, rest, runPath},
          std::nullopt, {}, 0, 0, &problem) != 0)
    fail("{} could not link {}. {}", linker, trainer.string(), problem);
  renameDurably(staged, trainer);
}
