//===- Source.h - All of a trainer's kernels as one CUDA text -------------===//

#ifndef FTC_PASSES_EMIT_CUDA_SOURCE_H
#define FTC_PASSES_EMIT_CUDA_SOURCE_H

#include "runtime/core/plan/Plan.h"

#include "mlir/IR/BuiltinOps.h"

#include <filesystem>

namespace ftc::cuda {

/// Writes the text for an emitted module, and adds what launches need to know
/// of it to `plan`. `prelude` is the folder of .cuh files.
std::string writeSource(mlir::ModuleOp module,
                        const std::filesystem::path &prelude, Plan &plan);

/// Empties the lines that start with a comment. They name lines of the recipe,
/// so without them, recipes that compute alike have the same text.
std::string blankCommentLines(llvm::StringRef source);

/// The room that cuBLASLt and cuDNN get for a planned module.
int64_t getWorkspaceBytes(mlir::ModuleOp module);

} // namespace ftc::cuda

#endif // FTC_PASSES_EMIT_CUDA_SOURCE_H
