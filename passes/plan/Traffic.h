//===- Traffic.h - What a function launches and moves ---------------------===//

#ifndef FTC_PASSES_PLAN_TRAFFIC_H
#define FTC_PASSES_PLAN_TRAFFIC_H

#include "dialects/exec/ExecOps.h"

namespace ftc {

/// Counts a flat function's launches, and the bytes that they read and write at
/// the bounds, each once. Products and attention count as the libraries'.
mlir::DictionaryAttr countTraffic(mlir::Block &body,
                                  mlir::SymbolTable &symbols);

} // namespace ftc

#endif // FTC_PASSES_PLAN_TRAFFIC_H
