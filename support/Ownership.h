//===- Ownership.h - What ftc may replace or remove -----------------------===//

#ifndef FTC_SUPPORT_OWNERSHIP_H
#define FTC_SUPPORT_OWNERSHIP_H

#include <filesystem>
#include <functional>

namespace ftc {

// ftc replaces or removes only what it wrote. Every function of Files.h that
// changes the disk asks `requireClaim` first. What may be replaced or removed
// later is entered in a hidden list in the run's folder, by name and contents.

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

/// Fails if the claim is lost.
void requireClaim(const std::filesystem::path &path);

/// Starts the list of a run's folder, unless that was done before.
void startWrittenList(
    const std::filesystem::path &folder,
    const std::function<void()> &recordEarlierFiles = [] {});

/// Enters a file, or all under a folder, in the list of the run that holds it.
void recordWritten(const std::filesystem::path &path);

/// Whether a run's list has the file as it is now.
bool wasWritten(const std::filesystem::path &file);

/// Whether a model or a checkpoint of ftc's may hold something of this name.
bool isModelFileName(const std::filesystem::path &path);

/// Writes a file of a run's. One there that ftc didn't write is moved aside.
void replaceOwnFile(const std::filesystem::path &path, std::string_view bytes);

/// Removes what ftc wrote of a checkpoint or a model. The rest goes to `home`,
/// or to a folder beside it if it would change the model that is there.
void removeOwnFolder(const std::filesystem::path &folder,
                     const std::filesystem::path &home);

/// Whether the file is absent, empty, a trainer or the IR of a phase.
bool isCompilerOutput(const std::filesystem::path &path);

/// `path` with `-N` appended, for the first N at which nothing exists.
std::filesystem::path findUnusedName(const std::filesystem::path &path);

} // namespace ftc

#endif // FTC_SUPPORT_OWNERSHIP_H
