//===- ExecOps.h - Kernels, their order and their memory ------------------===//

#ifndef FTC_DIALECTS_EXEC_EXECOPS_H
#define FTC_DIALECTS_EXEC_EXECOPS_H

#include "dialects/model/ModelOps.h"

#include "dialects/exec/ExecDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/exec/ExecAttrs.h.inc"

#define GET_OP_CLASSES
#include "dialects/exec/ExecOps.h.inc"

namespace ftc::exec {

/// A product of named axes, seen as one of row-major matrices.
struct MatrixProduct {
  model::Axes m, n, k;
  /// Whether rhs is the left matrix, as the result leads with its axes.
  bool swapped = false;
  bool transposeA = false;
  bool transposeB = false;

  /// Nothing if the layouts are not those of matrices, or a library gains
  /// nothing.
  static std::optional<MatrixProduct> match(model::NamedTensorType lhs,
                                            model::NamedTensorType rhs,
                                            model::NamedTensorType result);
};

/// The live number of elements that `axes` span. Only the first may be dynamic.
mlir::Attribute extentOf(llvm::ArrayRef<model::Axis> axes);

} // namespace ftc::exec

#endif // FTC_DIALECTS_EXEC_EXECOPS_H
