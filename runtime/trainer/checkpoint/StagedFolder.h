//===- StagedFolder.h - Folders that appear whole -------------------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_STAGEDFOLDER_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_STAGEDFOLDER_H

#include <filesystem>

namespace ftc {

/// A hidden folder beside `target`, which takes its place once it is complete.
/// Files that a user has put in `target` stay there.
class StagedFolder {
public:
  explicit StagedFolder(const std::filesystem::path &target);
  StagedFolder(const StagedFolder &) = delete;
  /// Removes what was not committed, or else what was replaced.
  ~StagedFolder();

  const std::filesystem::path &path() const { return staging; }

  /// The folder's files must have been synced.
  void commit();

private:
  std::filesystem::path target, staging;
};

/// Removes a folder so that a crash leaves no part of it under its name. A
/// user's files in it end up in `NAME.kept-N`.
void discardFolder(const std::filesystem::path &path);

/// Removes from `folder` what a crash left half written or half removed, and
/// puts back what it left half replaced.
void recoverFolder(const std::filesystem::path &folder);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_STAGEDFOLDER_H
