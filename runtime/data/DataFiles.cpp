//===- DataFiles.cpp - The files that a setting names ---------------------===//

#include "runtime/data/DataFiles.h"

#include "support/Error.h"
#include "support/Files.h"
#include "support/Glob.h"
#include "support/Hash.h"
#include "support/Hub.h"
#include "support/Text.h"
#include "support/settings/Settings.h"

namespace fs = std::filesystem;

namespace ftc {

std::string DataFile::getExtension() const {
  fs::path file = lowerAscii(name);
  return (file.extension() == ".gz" ? file.stem() : file).extension();
}

static std::vector<std::string> findLocalFiles(const std::string &pattern) {
  std::error_code ignored;
  if (pattern.find("://") != pattern.npos)
    refuse("{}: only the hub is read from, as hf://datasets/OWNER/NAME/PATH; "
           "download the file, and give its path",
           pattern);
  if (fs::is_directory(pattern, ignored))
    refuse("{0}: is a folder; name its files, as in {0}/*.jsonl", pattern);
  // Whoever opens a plain path can tell best what is wrong with it.
  if (pattern.find_first_of("*?[") == pattern.npos)
    return {pattern};
  std::vector<std::string> files = findMatchingFiles(pattern);
  if (files.empty())
    refuse("{}: no file has or matches this name", pattern);
  return files;
}

std::vector<DataFile> findDataFiles(const Settings &settings,
                                    std::string_view key) {
  std::vector<DataFile> files;
  for (const std::string &item : settings.getStrings(key)) {
    if (item.starts_with("hf://"))
      for (auto &[address, path] : fetchDatasetFiles(item))
        files.push_back({address, path});
    else
      for (const std::string &path : findLocalFiles(item))
        files.push_back({path, path});
  }
  std::error_code ignored;
  for (DataFile &file : files)
    if (!fs::is_other(file.path, ignored))
      file.hash = hashFile(file.path);
  return files;
}

/// A pipe is left alone, since its writer would take a closing for the end.
static void checkReadable(const fs::path &path) {
  std::error_code ignored;
  if (!fs::is_other(path, ignored))
    static_cast<void>(MappedFile(path));
}

void checkLocalDataFiles(const Settings &settings) {
  for (const char *key : {"data.train", "data.eval"}) {
    if (!settings.hasValue(key) || settings.isNumber(key))
      continue;
    for (const std::string &item : settings.getStrings(key))
      if (!item.starts_with("hf://"))
        std::ranges::for_each(findLocalFiles(item), checkReadable);
  }
}

std::string combineHashes(const std::vector<DataFile> &files) {
  Hasher hasher;
  for (const DataFile &file : files) {
    if (file.hash.empty() || files.size() == 1)
      return file.hash;
    hasher.update(file.hash);
  }
  return hasher.hex();
}

} // namespace ftc
