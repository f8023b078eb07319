//===- TrainerCache.h - The trainers that `ftc run` has compiled ----------===//

#ifndef FTC_TOOLS_FTC_TRAINERCACHE_H
#define FTC_TOOLS_FTC_TRAINERCACHE_H

#include "tools/ftc/Compilation.h"

namespace ftc {

/// A trainer for the compilation, under `$XDG_CACHE_HOME/ftc/trainers`. It is
/// compiled unless one is there and `mayReuse` holds.
std::filesystem::path getCachedTrainer(Compilation &compilation, bool mayReuse);

} // namespace ftc

#endif // FTC_TOOLS_FTC_TRAINERCACHE_H
