//===- Glob.h - Matching names against patterns ---------------------------===//

#ifndef FTC_SUPPORT_GLOB_H
#define FTC_SUPPORT_GLOB_H

#include <filesystem>
#include <fnmatch.h>
#include <string>
#include <vector>

namespace ftc {

/// Whether all of `name` fits `pattern`, where `*` stands for any text (dots
/// too), `?` for one character and `[0-3]` for one of a set.
inline bool matchesGlob(const std::string &pattern, const std::string &name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

/// As in a shell: only `**`, for any number of folders, crosses a slash, and no
/// wildcard matches a hidden name.
bool matchesPathGlob(const std::string &pattern, const std::string &path);

/// The files that fit such a pattern, sorted. A part of it that is the name of
/// a file or folder stands for that alone.
std::vector<std::string>
findMatchingFiles(const std::filesystem::path &pattern);

} // namespace ftc

#endif // FTC_SUPPORT_GLOB_H
