//===- Boundaries.h - Why a value goes through memory ---------------------===//

#ifndef FTC_PASSES_FUSE_BOUNDARIES_H
#define FTC_PASSES_FUSE_BOUNDARIES_H

#include "mlir/IR/Operation.h"

namespace ftc {

/// On a module, this has `exec-fuse` give each fusion its reasons.
constexpr llvm::StringLiteral explainAttrName = "exec.explain";
/// For each result of a fusion: a list of sentences on why it is stored.
constexpr llvm::StringLiteral reasonsAttrName = "exec.reasons";

/// What keeps an op out of a kernel.
enum class Obstacle {
  None,
  Separate,
  /// It reads rows of that kernel's result other than its own.
  CrossesRows,
  PartialSum,
  /// It needs something that is made after that kernel.
  LaterInput,
  OtherRows,
  Full,
  OtherShape,
  NoSharedData,
};

/// Why `user` is not in the kernel that makes `value`. `awaited` is the input
/// for `LaterInput`.
std::string explainObstacle(Obstacle obstacle, mlir::Value value,
                            mlir::Operation *user, mlir::Value awaited);

/// Why an op that joins no kernel needs its operand in memory.
std::string explainLoneUser(mlir::Operation *user);

} // namespace ftc

#endif // FTC_PASSES_FUSE_BOUNDARIES_H
