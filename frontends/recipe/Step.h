//===- Step.h - Assembles the functions of a training step ----------------===//

#ifndef FTC_FRONTENDS_RECIPE_STEP_H
#define FTC_FRONTENDS_RECIPE_STEP_H

#include "frontends/recipe/Tracer.h"

namespace ftc::recipe {

/// Fills an empty module with the variables and the functions of docs/abi.md.
/// May throw `KeysNeeded`.
Findings traceStep(const Program &program, const Sections &sections,
                   mlir::ModuleOp module);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_STEP_H
