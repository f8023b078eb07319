//===- Natives.h - The functions that ftc/Patterns.pdll declares ----------===//

#ifndef FTC_PASSES_EXTENSION_NATIVES_H
#define FTC_PASSES_EXTENSION_NATIVES_H

#include "mlir/IR/PatternMatch.h"

namespace ftc {

/// Whether ftc has the function that a `pdl.apply_native_*` op calls, with
/// those types. MLIR itself would call another one.
bool isKnownNative(mlir::Operation *call);

/// PDL lets no rewrite fail, so a function that is misused sets `problem` and
/// gives a stand-in. `problem` must outlive the patterns.
void registerNatives(mlir::PDLPatternModule &patterns, llvm::StringRef hook,
                     std::string &problem);

} // namespace ftc

#endif // FTC_PASSES_EXTENSION_NATIVES_H
