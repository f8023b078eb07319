//===- Glob.cpp - Matching paths against patterns -------------------------===//

#include "support/Glob.h"

#include <set>

namespace fs = std::filesystem;

namespace ftc {

/// The first name in a path, and what follows its slash.
static std::pair<std::string, std::string> splitFirst(const std::string &path) {
  size_t slash = path.find('/');
  return {path.substr(0, slash),
          slash == path.npos ? "" : path.substr(slash + 1)};
}

static bool matchesName(const std::string &pattern, const std::string &name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

bool matchesPathGlob(const std::string &pattern, const std::string &path) {
  if (pattern.empty() || path.empty())
    return pattern == path;
  auto [wanted, otherWanted] = splitFirst(pattern);
  auto [name, otherNames] = splitFirst(path);
  if (wanted == "**" &&
      (matchesPathGlob(otherWanted, path) ||
       (matchesName("*", name) && matchesPathGlob(pattern, otherNames))))
    return true;
  return (wanted == name || matchesName(wanted, name)) &&
         matchesPathGlob(otherWanted, otherNames);
}

static void collectFiles(const fs::path &place, const std::string &pattern,
                         std::set<std::string> &files) {
  std::error_code ignored;
  if (pattern.empty()) {
    if (!fs::is_directory(place, ignored))
      files.insert(place);
    return;
  }
  auto [wanted, rest] = splitFirst(pattern);
  if (fs::exists(place / wanted, ignored))
    return collectFiles(place / wanted, rest, files);
  if (wanted == "**")
    collectFiles(place, rest, files);
  for (const fs::directory_entry &entry :
       fs::directory_iterator(place, ignored)) {
    if (!matchesName(wanted, entry.path().filename()))
      continue;
    // Links may form a circle.
    bool descends = wanted == "**" && entry.is_directory(ignored) &&
                    !entry.is_symlink(ignored);
    if (descends || wanted != "**" || rest.empty())
      collectFiles(entry.path(), descends ? pattern : rest, files);
  }
}

std::vector<std::string> findMatchingFiles(const fs::path &pattern) {
  std::set<std::string> files;
  collectFiles("/", fs::absolute(pattern).relative_path(), files);
  return {files.begin(), files.end()};
}

} // namespace ftc
