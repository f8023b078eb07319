//===- Bundle.cpp - A folder that trains on another machine ---------------===//

#include "tools/ftc/bundle/Bundle.h"

#include "passes/TemporaryPath.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Units.h"
#include "tools/ftc/Compilation.h"
#include "tools/ftc/Link.h"
#include "tools/ftc/bundle/Inputs.h"
#include "tools/ftc/bundle/Libraries.h"

#include <unistd.h>

namespace fs = std::filesystem;

namespace ftc {

static std::string describeSize(const fs::path &folder) {
  uint64_t bytes = 0;
  std::error_code absent;
  for (const auto &entry : fs::recursive_directory_iterator(folder, absent))
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  return formatBytes(bytes);
}

/// What the trainer loads on first use, and so does not name in its header.
static std::vector<std::string> listOptionalLibraries(const Json &recipe,
                                                      const fs::path &data) {
  if (recipe.contains("images"))
    return {"libpng16.so.16", "libturbojpeg.so.0", "libtiff.so.6"};
  std::error_code absent;
  for (const auto &entry : fs::recursive_directory_iterator(data, absent))
    if (entry.is_regular_file() &&
        MappedFile(entry).bytes().starts_with("PAR1"))
      return {"libftc-parquet.so"};
  return {};
}

void bundleCommand(CompileOptions options, const fs::path &output) {
  if (fs::exists(output) && !(fs::is_directory(output) && fs::is_empty(output)))
    refuse("-o {}: it exists; name a new or empty folder for the bundle",
           output.string());
  if (options.target == "cpu" && options.arch.empty()) {
    options.arch = "x86-64-v3";
    say("note: this is for any CPU with AVX2; --arch names another");
  }
  Compilation compilation(options);
  compilation.plan();

  fs::path folder = fs::weakly_canonical(fs::absolute(output) / "bundle");
  folder = folder.parent_path();
  fs::path staged = fmt::format("{}.{}.partial", folder.string(), getpid());
  TemporaryPath cleanUp(staged);
  createFolders(staged);
  const ImportedRecipe &recipe = compilation.getRecipe();
  Json document = copyInputs(recipe.settings, recipe.document, staged);
  linkTrainer(compilation.buildObject(document), options.target,
              staged / "trainer", {"$ORIGIN/lib"});
  copyLibraries(staged / "trainer",
                listOptionalLibraries(document, staged / "data"),
                staged / "lib");
  renameDurably(staged, folder);

  if (recipe.settings.getInteger("sharding.ranks") > 1)
    say("note: several ranks need Open MPI, which is not in the bundle");
  say("{} takes {}; copy the folder, and run its trainer", output.string(),
      describeSize(folder));
}

} // namespace ftc
