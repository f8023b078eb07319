//===- Flops.h - The arithmetic of an op ----------------------------------===//

#ifndef FTC_PASSES_PLAN_FLOPS_H
#define FTC_PASSES_PLAN_FLOPS_H

#include "mlir/IR/Operation.h"

namespace ftc {

/// The multiplications and additions of a product, a convolution or attention,
/// by the plain algorithm and at the bounds, in sequences of `length` tokens.
/// Any other op has none, as its cost is that of the memory that it moves.
double countFlops(mlir::Operation *op, int64_t length);

} // namespace ftc

#endif // FTC_PASSES_PLAN_FLOPS_H
