//===- Ownership.h - What ftc may replace or remove -----------------------===//

#ifndef FTC_SUPPORT_OWNERSHIP_H
#define FTC_SUPPORT_OWNERSHIP_H

#include <filesystem>

namespace ftc {

// ftc replaces or removes only what it wrote. Every function of Files.h that
// changes the disk asks `requireClaim` first, and folders are removed only by
// `removeOwnFolder`.

/// An exclusive lock on a folder that this process writes to.
class FolderClaim {
public:
  /// Creates the folder. Refuses one that another process has claimed.
  explicit FolderClaim(const std::filesystem::path &folder);
  FolderClaim(const FolderClaim &) = delete;
  ~FolderClaim();

private:
  int lock = -1;
};

/// Whether `path` lies in a folder that this process claimed, and that has been
/// removed or moved since. What is there now belongs to someone else.
bool hasLostClaim(const std::filesystem::path &path);

/// Fails if the claim is lost.
void requireClaim(const std::filesystem::path &path);

/// Removes a checkpoint or a model. What a user has put there is moved to
/// `home` instead, unless `home` has a newer file of that name.
void removeOwnFolder(const std::filesystem::path &folder,
                     const std::filesystem::path &home);

/// Whether the file is absent, empty, a trainer or the IR of a phase.
bool isCompilerOutput(const std::filesystem::path &path);

/// `path` with `-N` appended, for the first N at which nothing exists.
std::filesystem::path findUnusedName(const std::filesystem::path &path);

} // namespace ftc

#endif // FTC_SUPPORT_OWNERSHIP_H
