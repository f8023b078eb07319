//===- Architecture.h - Whether a model is a stock one --------------------===//

#ifndef FTC_FRONTENDS_RECIPE_ARCHITECTURE_H
#define FTC_FRONTENDS_RECIPE_ARCHITECTURE_H

#include "formats/hub/ModelConfig.h"
#include "frontends/recipe/Step.h"

namespace ftc::recipe {

/// Nothing if `step`, which was traced with `findings`, is what the library's
/// `causal_lm` makes of the same config.json, or if the model is one of images.
std::optional<OwnModel> findOwnModel(const Program &program,
                                     const Sections &sections,
                                     const Findings &findings,
                                     mlir::ModuleOp step);

/// Refuses to load the export of an own model into one of the library's.
void checkOwnWeights(const Sections &sections, const Findings &findings);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_ARCHITECTURE_H
