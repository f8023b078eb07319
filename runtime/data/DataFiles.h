//===- DataFiles.h - The files that a setting names -----------------------===//

#ifndef FTC_RUNTIME_DATA_DATAFILES_H
#define FTC_RUNTIME_DATA_DATAFILES_H

#include <filesystem>
#include <vector>

namespace ftc {

class Settings;

struct DataFile {
  /// For messages: its path, or its address on the hub.
  std::string name;
  std::filesystem::path path;
  /// Of its bytes. Empty for a pipe, which can be read only once.
  std::string hash;

  /// In lower case, and passing over `.gz`.
  std::string getExtension() const;
};

/// The files of a path, a folder, a pattern or a hub address, or of a list of
/// these, in order. Downloads those on the hub, and refuses an item that names
/// no file.
std::vector<DataFile> findDataFiles(const Settings &settings,
                                    std::string_view key);

/// Refuses a local path in `data.train` or `data.eval` that can't be read. It
/// reads and fetches nothing, so it can precede a model's download.
void checkLocalDataFiles(const Settings &settings);

/// One hash for their contents, or empty if one of them is a pipe.
std::string combineHashes(const std::vector<DataFile> &files);

} // namespace ftc

#endif // FTC_RUNTIME_DATA_DATAFILES_H
