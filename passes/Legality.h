//===- Legality.h - What each phase may leave behind ----------------------===//

#ifndef FTC_PASSES_LEGALITY_H
#define FTC_PASSES_LEGALITY_H

#include "mlir/IR/Operation.h"

namespace ftc {

// Each is the `isLegal` of a phase.
bool isImported(mlir::Operation *op);
bool isSpecialized(mlir::Operation *op);
bool isDifferentiated(mlir::Operation *op);
bool isPartitioned(mlir::Operation *op);
bool isRecomputed(mlir::Operation *op);
bool isFused(mlir::Operation *op);
bool isPlanned(mlir::Operation *op);
bool isEmitted(mlir::Operation *op);

} // namespace ftc

#endif // FTC_PASSES_LEGALITY_H
