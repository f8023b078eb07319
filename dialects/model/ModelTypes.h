//===- ModelTypes.h - Tensors with named axes -----------------------------===//

#ifndef FTC_DIALECTS_MODEL_MODELTYPES_H
#define FTC_DIALECTS_MODEL_MODELTYPES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/Value.h"

#include "dialects/model/ModelDialect.h.inc"

namespace ftc::model {

struct Axis {
  mlir::StringAttr name;
  /// The length, or a dynamic axis's bound: 0 until that is known.
  int64_t size = 0;
  /// The live count that a dynamic axis follows. Null if the axis is static.
  mlir::StringAttr count;
  /// How much of the count lies before this axis, if it is a chunk.
  int64_t start = 0;

  static Axis fixed(mlir::MLIRContext *context, llvm::StringRef name,
                    int64_t size);
  /// The axis of the live count called `name`, with no bound yet.
  static Axis dynamic(mlir::MLIRContext *context, llvm::StringRef name);

  bool isDynamic() const { return count != nullptr; }
  Axis renamed(const llvm::Twine &newName) const;
  /// Whether the two are equally long in every micro-batch, whatever their
  /// names.
  bool isAsLongAs(const Axis &other) const {
    return size == other.size && count == other.count && start == other.start;
  }
  bool operator==(const Axis &other) const = default;
};

using Axes = llvm::SmallVector<Axis, 4>;

// NOLINTNEXTLINE(readability-identifier-naming): LLVM's hashing looks it up.
inline llvm::hash_code hash_value(const Axis &axis) {
  return llvm::hash_combine(axis.name, axis.size, axis.count, axis.start);
}

/// The number of elements that the axes span at their bounds.
int64_t volume(llvm::ArrayRef<Axis> axes);

} // namespace ftc::model

#define GET_TYPEDEF_CLASSES
#include "dialects/model/ModelTypes.h.inc"

namespace ftc::model {

inline NamedTensorType typeOf(mlir::Value value) {
  return llvm::cast<NamedTensorType>(value.getType());
}

inline llvm::ArrayRef<Axis> axesOf(mlir::Value value) {
  return typeOf(value).getAxes();
}

/// The axes of `type` whose names `other` lacks.
Axes axesMissingFrom(NamedTensorType other, NamedTensorType type);

} // namespace ftc::model

#endif // FTC_DIALECTS_MODEL_MODELTYPES_H
