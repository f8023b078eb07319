//===- StagedFolder.cpp - Folders that appear whole -----------------------===//

#include "runtime/checkpoint/StagedFolder.h"

#include "support/Files.h"

#include <cstdio>
#include <fcntl.h>
#include <vector>

using namespace ftc;

namespace fs = std::filesystem;

constexpr std::string_view leftoverPrefix = ".ftc-";

/// A path beside `path` where nothing is.
static fs::path makeRoomBeside(const fs::path &path, std::string_view purpose) {
  fs::path room =
      path.parent_path() /
      std::format("{}{}-{}", leftoverPrefix, purpose, path.filename().string());
  fs::remove_all(room);
  return room;
}

StagedFolder::StagedFolder(const fs::path &folder)
    : target(fs::absolute(folder).lexically_normal()) {
  if (!target.has_filename())
    target = target.parent_path();
  staging = makeRoomBeside(target, "staging");
  createFolders(staging);
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  fs::remove_all(staging, ignored);
}

void StagedFolder::commit() {
  syncPath(staging);
  if (!fs::exists(target))
    return renameDurably(staging, target);
  if (renameat2(AT_FDCWD, staging.c_str(), AT_FDCWD, target.c_str(),
                RENAME_EXCHANGE) == 0)
    return syncPath(target.parent_path());
  // Not every file system can exchange two names.
  fs::path old = makeRoomBeside(target, "old");
  fs::rename(target, old);
  renameDurably(staging, target);
  staging = old;
}

void ftc::discardFolder(const fs::path &path) {
  fs::path old = makeRoomBeside(path, "old");
  fs::rename(path, old);
  fs::remove_all(old);
}

void ftc::removeLeftovers(const fs::path &folder) {
  std::error_code absent;
  for (const fs::path &path : std::vector<fs::path>(
           fs::directory_iterator(folder, absent), fs::directory_iterator()))
    if (path.filename().string().starts_with(leftoverPrefix))
      fs::remove_all(path);
}
