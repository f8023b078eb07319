//===- Freezing.h - Which parameters are left untrained -------------------===//

#ifndef FTC_FRONTENDS_RECIPE_FREEZING_H
#define FTC_FRONTENDS_RECIPE_FREEZING_H

#include "frontends/recipe/Tracer.h"

namespace ftc::recipe {

/// Under an adapter, gives all parameters but its own to the base model.
void setBaseApart(Tracer &tracer, const Settings &settings);

/// Applies `model.freeze`, and refuses a model with nothing left to train.
void freezeParameters(Tracer &tracer, const Settings &settings);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_FREEZING_H
