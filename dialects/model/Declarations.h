//===- Declarations.h - A module's counts and entry functions -------------===//
//
// Passes ask for these by kind, so that they need no list of names:
//
//   module attributes {
//       model.counts = {examples = "examples", tokens = "elements"},
//       model.entries = {accumulate = "micro_batch", update = "step"}}
//
//===----------------------------------------------------------------------===//

#ifndef FTC_DIALECTS_MODEL_DECLARATIONS_H
#define FTC_DIALECTS_MODEL_DECLARATIONS_H

#include "support/CountKind.h"

#include "mlir/IR/BuiltinOps.h"

namespace ftc::model {

/// Every kind of data has this count.
constexpr llvm::StringLiteral exampleCount = "examples";

void declareCount(mlir::ModuleOp module, llvm::StringRef name, CountKind kind);
/// In the order of their names.
llvm::SmallVector<std::pair<llvm::StringRef, CountKind>>
getCounts(mlir::ModuleOp module);
std::optional<CountKind> findCountKind(mlir::ModuleOp module,
                                       llvm::StringRef name);

/// When the runtime calls a public function.
enum class EntryKind {
  /// For each micro-batch of a step.
  MicroBatch,
  /// Once in each step.
  Step,
  /// For a micro-batch that is no part of a step.
  Inference,
  /// After weights have been loaded.
  Setup,
};

void declareEntry(mlir::Operation *function, EntryKind kind);
/// Of a function of a module, or of the program that it became.
std::optional<EntryKind> findEntryKind(mlir::Operation *function);

inline bool takesMicroBatch(mlir::Operation *function) {
  std::optional<EntryKind> kind = findEntryKind(function);
  return kind == EntryKind::MicroBatch || kind == EntryKind::Inference;
}

inline bool isPartOfStep(mlir::Operation *function) {
  std::optional<EntryKind> kind = findEntryKind(function);
  return kind == EntryKind::MicroBatch || kind == EntryKind::Step;
}

} // namespace ftc::model

#endif // FTC_DIALECTS_MODEL_DECLARATIONS_H
