//===- Mesh.h - The `sharding` section, as an op --------------------------===//

#ifndef FTC_FRONTENDS_RECIPE_MESH_H
#define FTC_FRONTENDS_RECIPE_MESH_H

#include "frontends/recipe/Sections.h"

#include "mlir/IR/BuiltinOps.h"

namespace ftc::recipe {

/// Adds a `sharding.mesh` to a traced module, unless it would change nothing.
void addMesh(Sections &sections, mlir::ModuleOp module);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_MESH_H
