//===- LayerGraph.h - A picture of one layer's kernels --------------------===//

#ifndef FTC_PASSES_INSPECT_LAYERGRAPH_H
#define FTC_PASSES_INSPECT_LAYERGRAPH_H

#include "mlir/IR/BuiltinOps.h"

namespace ftc {

/// In Graphviz's language: the repeated layer with the most launches, forward
/// and backward, or else all of `accumulate`.
std::string drawLayer(mlir::ModuleOp fused);

} // namespace ftc

#endif // FTC_PASSES_INSPECT_LAYERGRAPH_H
