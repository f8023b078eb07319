//===- KernelFacts.h - What the reports say of a kernel -------------------===//

#ifndef FTC_PASSES_INSPECT_KERNELFACTS_H
#define FTC_PASSES_INSPECT_KERNELFACTS_H

#include "dialects/exec/ExecOps.h"

#include "mlir/IR/BuiltinOps.h"

namespace ftc {

/// A copy of a fused module whose kernels have the names that a plan gives
/// them.
mlir::OwningOpRef<mlir::ModuleOp> nameKernels(mlir::ModuleOp fused);

/// A kernel or a library call.
bool isLaunched(mlir::Operation *op);

/// Such as `mul x3, sum, rsqrt`.
std::string listFusedOps(exec::KernelOp kernel);

/// Such as `[tokens<=1024, embed=576] f32`.
std::string describeTensor(mlir::Value value);

std::string describeBytes(int64_t bytes);

/// At the bounds: what the kernel reads and writes, and what its ops would as a
/// kernel each.
struct FusedBytes {
  int64_t fused = 0, separate = 0;
};
FusedBytes countFusedBytes(exec::KernelOp kernel);

} // namespace ftc

#endif // FTC_PASSES_INSPECT_KERNELFACTS_H
