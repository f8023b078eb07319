//===- PlanDocument.h - A planned module, as the runtime reads it ---------===//

#ifndef FTC_PASSES_EMIT_PLANDOCUMENT_H
#define FTC_PASSES_EMIT_PLANDOCUMENT_H

#include "support/Json.h"

#include "mlir/IR/BuiltinOps.h"

namespace ftc {

/// The arena, variables, kernels and functions of docs/abi.md.
Json describePlan(mlir::ModuleOp module);

} // namespace ftc

#endif // FTC_PASSES_EMIT_PLANDOCUMENT_H
