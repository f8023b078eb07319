//===- FusionReport.h - What was fused, and what was not ------------------===//

#ifndef FTC_PASSES_INSPECT_FUSIONREPORT_H
#define FTC_PASSES_INSPECT_FUSIONREPORT_H

#include "mlir/IR/BuiltinOps.h"

namespace ftc {

/// The text of `--explain-fusion`, for a module that was fused with
/// `explainAttrName` set.
std::string explainFusion(mlir::ModuleOp fused);

} // namespace ftc

#endif // FTC_PASSES_INSPECT_FUSIONREPORT_H
