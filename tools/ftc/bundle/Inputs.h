//===- Inputs.h - The models and the data of a bundle ---------------------===//

#ifndef FTC_TOOLS_FTC_BUNDLE_INPUTS_H
#define FTC_TOOLS_FTC_BUNDLE_INPUTS_H

#include "support/settings/Settings.h"

namespace ftc {

/// Copies what a trainer reads into `models` and `data` of a bundle, from the
/// hub if need be. Gives the recipe document that names the copies.
Json copyInputs(const Settings &settings, Json document,
                const std::filesystem::path &bundle);

} // namespace ftc

#endif // FTC_TOOLS_FTC_BUNDLE_INPUTS_H
