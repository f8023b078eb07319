//===- Notes.h - Where sharding does less than was asked ------------------===//

#ifndef FTC_PASSES_PARTITION_NOTES_H
#define FTC_PASSES_PARTITION_NOTES_H

#include "mlir/IR/BuiltinOps.h"

namespace ftc {

/// For the recipe's author, about a partitioned module.
std::vector<std::string> listShardingNotes(mlir::ModuleOp module, bool isCuda);

} // namespace ftc

#endif // FTC_PASSES_PARTITION_NOTES_H
