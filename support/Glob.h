//===- Glob.h - Matching names against patterns ---------------------------===//

#ifndef FTC_SUPPORT_GLOB_H
#define FTC_SUPPORT_GLOB_H

#include <fnmatch.h>
#include <string>

namespace ftc {

/// Whether all of `name` fits `pattern`, where `*` stands for any text (dots
/// too), `?` for one character and `[0-3]` for one of a set.
inline bool matchesGlob(const std::string &pattern, const std::string &name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

} // namespace ftc

#endif // FTC_SUPPORT_GLOB_H
