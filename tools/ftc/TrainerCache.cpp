//===- TrainerCache.cpp - The trainers that `ftc run` has compiled --------===//

#include "tools/ftc/TrainerCache.h"

#include "support/Error.h"
#include "support/Files.h"

#include "llvm/Support/Path.h"

namespace fs = std::filesystem;

/// Keeps the most recently used. Errors are ignored, as another ftc may be
/// pruning too.
static void prune(const fs::path &cache) {
  constexpr size_t mostTrainers = 32;
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newestFirst;
  for (const fs::directory_entry &entry :
       fs::directory_iterator(cache, ignored))
    newestFirst.emplace(entry.last_write_time(ignored), entry.path());
  for (auto [rank, entry] : llvm::enumerate(newestFirst))
    if (rank >= mostTrainers)
      fs::remove_all(entry.second, ignored);
}

fs::path ftc::getCachedTrainer(Compilation &compilation, bool mayReuse) {
  llvm::SmallString<128> root;
  if (!llvm::sys::path::cache_directory(root))
    refuse(
        "there is no home folder to keep the trainer in. Set XDG_CACHE_HOME");
  fs::path cache = fs::path(root.c_str()) / "ftc" / "trainers";
  fs::path folder = cache / compilation.getFingerprint();
  fs::path trainer = folder / "trainer";
  fs::path firings = folder / "firings.txt";
  if (!mayReuse || !fs::exists(trainer) || !fs::exists(firings)) {
    compilation.writeTrainer(trainer);
    replaceFile(firings, compilation.getExtensions().describeFirings());
  } else {
    llvm::errs() << readBytes(firings);
  }
  std::error_code ignored;
  fs::last_write_time(folder, fs::file_time_type::clock::now(), ignored);
  prune(cache);
  return trainer;
}
