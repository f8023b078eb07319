//===- DataFiles.cpp - The files that a setting names ---------------------===//

#include "runtime/tasks/text/DataFiles.h"

#include "formats/hub/Hub.h"
#include "runtime/tasks/text/DataVersion.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Glob.h"
#include "support/Hash.h"
#include "support/Regex.h"
#include "support/Text.h"
#include "support/Unicode.h"

#include <fstream>
#include <set>

namespace fs = std::filesystem;

namespace ftc {

static bool isRunFolder(const fs::path &folder) {
  std::ifstream file(folder / "run.json");
  return Json::parse(file, nullptr, /*allow_exceptions=*/false)
      .contains("/versions/ftc"_json_pointer);
}

/// Leaves out what runs wrote, which holds their held-out rows, unless the
/// pattern itself names the run's folder.
static void dropRunsFiles(const fs::path &pattern,
                          std::vector<std::string> &files) {
  std::string named = fs::absolute(pattern);
  std::map<fs::path, bool> isRun;
  std::erase_if(files, [&](const std::string &file) {
    for (fs::path folder = fs::path(file).parent_path();
         folder.has_relative_path() &&
         !named.starts_with(folder.string() + "/");
         folder = folder.parent_path()) {
      auto [entry, isNew] = isRun.try_emplace(folder);
      if (isNew)
        entry->second = isRunFolder(folder);
      // Evaluating a base model writes this, and no record.
      if (entry->second || file.ends_with("/eval/latest.csv"))
        return true;
    }
    return false;
  });
}

/// Such a file beside shards describes them.
static bool holdsOneObject(const std::string &path) {
  constexpr uintmax_t mostBytes = 1 << 20;
  std::error_code ignored;
  if (!path.ends_with(".json") || fs::file_size(path, ignored) > mostBytes)
    return false;
  std::ifstream file(path);
  return SortedJson::parse(file, nullptr, /*allow_exceptions=*/false)
      .is_object();
}

static std::vector<std::string> findShards(const fs::path &folder) {
  std::vector<std::string> files = findMatchingFiles(folder / "**");
  dropRunsFiles(folder / "**", files);
  static const Regex isData(R"((?i)\.(?:jsonl?|[ct]sv|parquet)(?:\.gz)?\z)",
                            "a name"),
      describesSet(R"(/(?:dataset_(?:infos?|dict)|state)\.json\z)", "a name"),
      split(
          R"((?i)(?<![a-z])(train|test|val|valid|validation|dev|eval)(?![a-z]))",
          "a name");
  std::erase_if(files, [](const std::string &file) {
    std::string name = repairUtf8(file);
    return !isData.capture(name) || describesSet.capture(name);
  });
  if (!std::ranges::all_of(files, holdsOneObject))
    std::erase_if(files, holdsOneObject);
  if (files.empty())
    refuse("{}: the folder holds no JSONL, JSON, CSV, TSV or Parquet file",
           folder.string());
  std::set<std::string> splits;
  for (const std::string &file : files) {
    std::string name = repairUtf8(
        fs::path(file).lexically_relative(fs::absolute(folder)).string());
    splits.emplace(split.capture(name).value_or(""));
  }
  if (splits.size() > 1)
    refuse("{0}: the folder holds more than one split; name the files of one, "
           "as in {0}/train*",
           folder.string());
  return files;
}

static std::vector<std::string> findLocalFiles(const Settings &settings,
                                               const std::string &pattern) {
  std::error_code ignored;
  if (pattern.find("://") != pattern.npos)
    refuse("{}: only the hub is read from, as hf://datasets/OWNER/NAME/PATH; "
           "download the file, and give its path",
           pattern);
  if (fs::is_directory(pattern, ignored))
    return findShards(pattern);
  // Whoever opens a plain path can tell best what is wrong with it.
  if (pattern.find_first_of("*?[") == pattern.npos)
    return {pattern};
  std::vector<std::string> files = findMatchingFiles(pattern);
  if (!usesFirstDataVersion(settings))
    dropRunsFiles(pattern, files);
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
      for (const std::string &path : findLocalFiles(settings, item))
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
        std::ranges::for_each(findLocalFiles(settings, item), checkReadable);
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
