//===- KernelFrame.h - What every kernel emitter starts from --------------===//

#ifndef FTC_PASSES_EMIT_CODEGEN_KERNELFRAME_H
#define FTC_PASSES_EMIT_CODEGEN_KERNELFRAME_H

#include "dialects/exec/ExecOps.h"

namespace ftc::codegen {

/// A point of a loop nest, or one vector of points.
struct Point {
  llvm::SmallDenseMap<mlir::StringAttr, Coordinate> coordinates;
  /// Null if all lanes are live.
  Expr mask;

  Coordinates along(llvm::ArrayRef<model::Axis> axes) const;
};

/// The arguments of a kernel's function: (item, counts..., buffers...).
class KernelFrame {
public:
  KernelFrame(exec::KernelOp kernel, mlir::Block &function, int64_t lanes);

  static llvm::SmallVector<mlir::Type> getArgumentTypes(exec::KernelOp kernel);

  Expr getLength(const model::Axis &axis);
  /// Of the row axes, only the first may be dynamic.
  Expr countRows(llvm::ArrayRef<model::Axis> rowAxes);
  static Point locateRow(llvm::ArrayRef<model::Axis> rowAxes, Expr row);
  /// The range of `axis` that is the share of one of `parts` work items.
  std::pair<Expr, Expr> getShare(const model::Axis &axis, Expr part,
                                 int64_t parts);

  /// Loops over `axes` from `point`, in vectors along the one called
  /// `vectorAxis`, and carries `start` through.
  Exprs
  nest(llvm::ArrayRef<model::Axis> axes, mlir::StringAttr vectorAxis,
       const Point &point, llvm::ArrayRef<Expr> start,
       llvm::function_ref<Exprs(const Point &, llvm::ArrayRef<Expr>)> emitBody);
  void forEach(llvm::ArrayRef<model::Axis> axes, mlir::StringAttr vectorAxis,
               const Point &point,
               llvm::function_ref<void(const Point &)> emitBody);

  Code code;
  Expr item;
  /// For each of the kernel's arguments and results.
  llvm::DenseMap<mlir::Value, Buffer> buffers;

private:
  llvm::DenseMap<mlir::Attribute, Expr> counts;
};

} // namespace ftc::codegen

#endif // FTC_PASSES_EMIT_CODEGEN_KERNELFRAME_H
