//===- Init.cpp - Starter recipes -----------------------------------------===//

#include "tools/ftc/Init.h"

#include "support/Console.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Suggest.h"
#include "tools/ftc/Installation.h"

#include <cstring>
#include <fcntl.h>
#include <unistd.h>

namespace fs = std::filesystem;

/// Creates an empty file in one step, so that nothing can be overwritten.
static void claimNewFile(const fs::path &path) {
  int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (descriptor >= 0)
    close(descriptor);
  else if (errno == EEXIST)
    ftc::refuse("{} exists; name a new file with -o FILE", path.string());
  else
    ftc::refuse("{}: can't be written: {}", path.string(),
                std::strerror(errno));
}

void ftc::initCommand(const std::string &kind, fs::path output) {
  const std::vector<std::string> kinds = {"sft", "chat", "dpo", "segmentation"};
  if (!std::ranges::count(kinds, kind))
    refuse("choose a starter, as in `ftc init sft`; there are {}{}",
           quotedList(kinds), didYouMean(kind, kinds));
  std::string text =
      readText(Installation::get().library / "starters" / (kind + ".ftc"));
  if (output.empty())
    output = kind + ".ftc";
  if (output.has_parent_path())
    createFolders(output.parent_path());
  claimNewFile(output);
  writeFile(output, text);
  say("wrote {0}. Point its data section at your files, and then:\n"
      "  ftc check {0}          look for mistakes\n"
      "  ftc run {0} data       see the examples as they are trained\n"
      "  ftc run {0} --smoke    try two steps\n"
      "  ftc run {0}            train",
      output.string());
}
