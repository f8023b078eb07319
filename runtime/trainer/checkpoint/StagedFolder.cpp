//===- StagedFolder.cpp - Folders that appear whole -----------------------===//

#include "runtime/trainer/checkpoint/StagedFolder.h"

#include "support/Files.h"
#include "support/Ownership.h"

#include <cstdio>
#include <fcntl.h>
#include <vector>

using namespace ftc;

namespace fs = std::filesystem;

constexpr std::string_view leftoverPrefix = ".ftc-";
/// Such a folder has never had another name, so nobody else has written there.
constexpr std::string_view partialPurpose = "partial";
constexpr std::string_view replacedPurpose = "replaced";
constexpr std::string_view discardedPurpose = "old";

/// Removes a hidden file or folder. A user's files in it go back to the folder
/// that it was, or to one beside that if it was discarded.
static void removeLeftover(const fs::path &path) {
  std::string name = path.filename().string().substr(leftoverPrefix.size());
  size_t dash = name.find('-');
  if (name.substr(0, dash) == partialPurpose) {
    requireClaim(path);
    fs::remove_all(path);
    return;
  }
  fs::path home = path.parent_path() / name.substr(dash + 1);
  if (name.substr(0, dash) == discardedPurpose || !fs::exists(home))
    home = findUnusedName(home.string() + ".kept");
  removeOwnFolder(path, home);
}

/// What stays is met again by the next run.
static void tryToRemoveLeftover(const fs::path &path) {
  try {
    removeLeftover(path);
  } catch (const std::runtime_error &) {
    return;
  }
}

/// A path beside `path` where nothing is.
static fs::path makeRoomBeside(const fs::path &path, std::string_view purpose) {
  fs::path room =
      path.parent_path() /
      fmt::format("{}{}-{}", leftoverPrefix, purpose, path.filename().string());
  removeLeftover(room);
  return room;
}

StagedFolder::StagedFolder(const fs::path &folder)
    : target(fs::absolute(folder).lexically_normal()) {
  if (!target.has_filename())
    target = target.parent_path();
  staging = makeRoomBeside(target, partialPurpose);
  createFolders(staging);
}

StagedFolder::~StagedFolder() { tryToRemoveLeftover(staging); }

void StagedFolder::commit() {
  requireClaim(target);
  syncPath(staging);
  recordWritten(staging);
  if (!fs::exists(target))
    return renameDurably(staging, target);
  // What is exchanged for it may hold a user's files.
  fs::path whole = makeRoomBeside(target, "staging");
  fs::rename(staging, whole);
  staging = whole;
  if (renameat2(AT_FDCWD, staging.c_str(), AT_FDCWD, target.c_str(),
                RENAME_EXCHANGE) == 0)
    return syncPath(target.parent_path());
  // Not every file system can exchange two names. If the second of these never
  // happens, `recoverFolder` undoes the first.
  fs::path replaced = makeRoomBeside(target, replacedPurpose);
  renameDurably(target, replaced);
  renameDurably(staging, target);
  // Under its present name, a half-removed folder would pass for a whole one.
  renameDurably(replaced, staging);
}

void ftc::discardFolder(const fs::path &path) {
  fs::path old = makeRoomBeside(path, discardedPurpose);
  fs::rename(path, old);
  removeLeftover(old);
}

void ftc::recoverFolder(const fs::path &folder) {
  std::string replaced = fmt::format("{}{}-", leftoverPrefix, replacedPurpose);
  std::error_code ignored;
  for (const fs::path &path : std::vector<fs::path>(
           fs::directory_iterator(folder, ignored), fs::directory_iterator())) {
    std::string name = path.filename();
    if (name.starts_with(replaced))
      if (fs::path home = folder / name.substr(replaced.size());
          !fs::exists(home))
        renameDurably(path, home);
    if (name.starts_with(leftoverPrefix))
      tryToRemoveLeftover(path);
  }
}
