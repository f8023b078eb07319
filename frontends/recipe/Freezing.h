//===- Freezing.h - Which parameters are left untrained -------------------===//

#ifndef FTC_FRONTENDS_RECIPE_FREEZING_H
#define FTC_FRONTENDS_RECIPE_FREEZING_H

#include "frontends/recipe/Tracer.h"

namespace ftc::recipe {

/// Whether `pattern` matches the end of a layer's path.
bool namesLayer(const std::string &pattern, const std::string &path);
/// Whether it names that layer, or one that holds it.
bool liesInLayer(const std::string &pattern, const std::string &path);

/// Whether `indices` are the ids of the batch's tokens.
bool areTokenIds(mlir::Value indices);

/// Under an adapter, gives the base model every parameter that isn't trained.
void setBaseApart(Tracer &tracer, const Settings &settings);

/// Applies `model.freeze`, and refuses a model with nothing left to train.
void freezeParameters(Tracer &tracer, const Settings &settings);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_FREEZING_H
