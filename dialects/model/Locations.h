//===- Locations.h - The recipe's name and line for an op -----------------===//
//
// An op's location is a line, or a library's line called from the user's, under
// an optional name. That of a dispatch or a launch is a list: its own, and then
// one for each op of its kernel.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_DIALECTS_MODEL_LOCATIONS_H
#define FTC_DIALECTS_MODEL_LOCATIONS_H

#include "mlir/IR/Location.h"

namespace ftc::model {

/// Empty if it has none.
llvm::StringRef getRecipeName(mlir::Location location);

/// Replaces any name that it has.
mlir::Location withRecipeName(mlir::Location location, const llvm::Twine &name);

/// Such as `layers.ftc:11 from net.ftc:5`.
std::string describeLine(mlir::Location location);

/// The name and the line.
std::string describePlace(mlir::Location location);

} // namespace ftc::model

#endif // FTC_DIALECTS_MODEL_LOCATIONS_H
