//===- TrainerCache.cpp - The trainers that `ftc run` has compiled --------===//

#include "tools/ftc/TrainerCache.h"

#include "support/CacheFolder.h"
#include "support/Error.h"
#include "support/Files.h"

#include <sys/stat.h>
#include <unistd.h>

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

/// Containers often have a home that can't be written, or none.
static fs::path openCache() {
  std::error_code error;
  fs::path cache = ftc::getCacheHome() / "ftc" / "trainers";
  if (cache.is_absolute())
    fs::create_directories(cache, error);
  if (cache.is_absolute() && access(cache.c_str(), W_OK) == 0)
    return cache;

  // Others can write to the temporary folder, and what lies here gets run.
  cache = fs::temp_directory_path() / fmt::format("ftc-trainers-{}", getuid());
  mkdir(cache.c_str(), S_IRWXU);
  struct stat status{};
  if (lstat(cache.c_str(), &status) != 0 || status.st_uid != getuid() ||
      (status.st_mode & (S_IFMT | S_IWGRP | S_IWOTH)) != S_IFDIR)
    ftc::refuse("there is no folder of your own to keep the trainer in. Set "
                "XDG_CACHE_HOME");
  return cache;
}

fs::path ftc::getCachedTrainer(Compilation &compilation, bool mayReuse) {
  fs::path cache = openCache();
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
