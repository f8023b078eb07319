//===- Formulas.h - An op's code, for the host to interpret ---------------===//

#ifndef FTC_DIALECTS_MODEL_FORMULAS_H
#define FTC_DIALECTS_MODEL_FORMULAS_H

#include "support/Formula.h"

#include "mlir/IR/Operation.h"

namespace ftc::model {

/// Records what an `Arithmetic` or `Indexing` op emits for one element. Any
/// other op has no steps. Throws if the host can't take one of them.
Formula deriveFormula(mlir::Operation *op);

} // namespace ftc::model

#endif // FTC_DIALECTS_MODEL_FORMULAS_H
