//===- ExecOps.h - Kernels, their order and their memory ------------------===//

#ifndef FTC_DIALECTS_EXEC_EXECOPS_H
#define FTC_DIALECTS_EXEC_EXECOPS_H

#include "dialects/exec/MatrixProduct.h"
#include "dialects/model/ModelOps.h"

#include "dialects/exec/ExecDialect.h.inc"
#include "dialects/exec/Storage.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/exec/ExecAttrs.h.inc"

#define GET_OP_CLASSES
#include "dialects/exec/ExecOps.h.inc"

namespace ftc::exec {

/// On a variable; see Storage.td.
constexpr llvm::StringLiteral storageAttrName = "exec.storage",
                              logicalTypeAttrName = "exec.logical_type";

/// The live number of elements that `axes` span. Only the first may be dynamic.
mlir::Attribute extentOf(llvm::ArrayRef<model::Axis> axes);

} // namespace ftc::exec

#endif // FTC_DIALECTS_EXEC_EXECOPS_H
