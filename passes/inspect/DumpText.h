//===- DumpText.h - A module, printed for a person ------------------------===//

#ifndef FTC_PASSES_INSPECT_DUMPTEXT_H
#define FTC_PASSES_INSPECT_DUMPTEXT_H

#include "mlir/IR/BuiltinOps.h"

namespace ftc {

/// Values have the recipe's names, a comment gives each op's line, and repeats
/// are folded. It replaces the module's locations, so give it a copy.
std::string printDump(mlir::ModuleOp module);

/// Names what the recipe did not: a read after its variable, and an argument
/// after the variable that is passed for it. Returns the names of all values
/// that have one.
llvm::DenseMap<mlir::Value, std::string> nameValues(mlir::ModuleOp module);

} // namespace ftc

#endif // FTC_PASSES_INSPECT_DUMPTEXT_H
