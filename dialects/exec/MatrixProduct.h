//===- MatrixProduct.h - A product of named axes, as one of matrices ------===//

#ifndef FTC_DIALECTS_EXEC_MATRIXPRODUCT_H
#define FTC_DIALECTS_EXEC_MATRIXPRODUCT_H

#include "dialects/model/ModelTypes.h"

namespace ftc::exec {

/// The row-major C = op(A) op(B), for each entry of a batch.
struct MatrixProduct {
  /// The part that each axis plays, with no layouts yet. Nothing if a library
  /// would gain nothing, or a stride would follow a live count.
  static std::optional<MatrixProduct> classify(model::NamedTensorType lhs,
                                               model::NamedTensorType rhs,
                                               model::NamedTensorType result);
  /// Also nothing if the layouts are not those of matrices.
  static std::optional<MatrixProduct> match(model::NamedTensorType lhs,
                                            model::NamedTensorType rhs,
                                            model::NamedTensorType result);
  /// For lhs, rhs and the result. Any `groupEnds` give the batch its axis.
  static std::optional<MatrixProduct>
  match(std::array<model::NamedTensorType, 3> types, mlir::Value groupEnds);

  /// Strides count elements.
  struct Layout {
    bool transposed = false;
    int64_t rowStride = 0, batchStride = 0;
  };
  /// Nothing if `type` is no batch of such matrices.
  std::optional<Layout> findLayout(model::NamedTensorType type,
                                   llvm::ArrayRef<model::Axis> rows,
                                   llvm::ArrayRef<model::Axis> columns) const;

  model::Axes batch, m, n, k;
  /// Whether rhs is A, since its axes come first in the result.
  bool swapped = false;
  Layout a, b, c;
};

} // namespace ftc::exec

#endif // FTC_DIALECTS_EXEC_MATRIXPRODUCT_H
