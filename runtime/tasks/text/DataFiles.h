//===- DataFiles.h - The files that a setting names -----------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_DATAFILES_H
#define FTC_RUNTIME_TASKS_TEXT_DATAFILES_H

#include "formats/tables/DataFile.h"

#include <vector>

namespace ftc {

class Settings;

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

#endif // FTC_RUNTIME_TASKS_TEXT_DATAFILES_H
