//===- Passes.h - Every pass ----------------------------------------------===//

#ifndef FTC_PASSES_PASSES_H
#define FTC_PASSES_PASSES_H

#include "dialects/exec/ExecOps.h"
#include "dialects/loss/LossOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace ftc {

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

} // namespace ftc

#endif // FTC_PASSES_PASSES_H
