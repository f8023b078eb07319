//===- BundledPaths.h - Paths that move with a bundle ---------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_BUNDLEDPATHS_H
#define FTC_RUNTIME_TRAINER_SESSION_BUNDLEDPATHS_H

#include "support/Json.h"

namespace ftc {

/// Starts a path of the recipe document that is relative to the trainer.
constexpr std::string_view bundleMark = "<bundle>/";

/// Replaces each `bundleMark` with the folder of the running program.
void anchorBundledPaths(Json &recipe);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_BUNDLEDPATHS_H
