//===- Hooks.h - Where users' patterns and passes run ---------------------===//

#ifndef FTC_PASSES_EXTENSION_HOOKS_H
#define FTC_PASSES_EXTENSION_HOOKS_H

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ftc {

/// In order. Each is `before-` or `after-` and a phase, and is permanent.
inline const std::vector<std::string> hookNames{
    "before-differentiate", "after-differentiate", "before-fuse"};

/// What a pattern or pass did at each hook that it was tried at. Only the last
/// try counts, since fitting a recipe into memory repeats the phases.
using Firings = std::map<std::string, int64_t>;

} // namespace ftc

#endif // FTC_PASSES_EXTENSION_HOOKS_H
