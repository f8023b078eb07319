//===- OriginsDocument.h - What each launch computes, and why -------------===//

#ifndef FTC_PASSES_INSPECT_ORIGINSDOCUMENT_H
#define FTC_PASSES_INSPECT_ORIGINSDOCUMENT_H

#include "runtime/core/plan/PlanOrigins.h"

#include "mlir/IR/BuiltinOps.h"

namespace ftc {

PlanOrigins describeOrigins(mlir::ModuleOp module);

} // namespace ftc

#endif // FTC_PASSES_INSPECT_ORIGINSDOCUMENT_H
