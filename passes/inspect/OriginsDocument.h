//===- OriginsDocument.h - What each launch computes, and why -------------===//

#ifndef FTC_PASSES_INSPECT_ORIGINSDOCUMENT_H
#define FTC_PASSES_INSPECT_ORIGINSDOCUMENT_H

#include "support/Json.h"

#include "mlir/IR/BuiltinOps.h"

namespace ftc {

/// The plan's field `origins`, from which a trainer profiles its launches and
/// explains a value that is not finite.
Json describeOrigins(mlir::ModuleOp module);

} // namespace ftc

#endif // FTC_PASSES_INSPECT_ORIGINSDOCUMENT_H
