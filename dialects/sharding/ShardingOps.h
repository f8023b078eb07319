//===- ShardingOps.h - Ranks, and what passes between them ----------------===//

#ifndef FTC_DIALECTS_SHARDING_SHARDINGOPS_H
#define FTC_DIALECTS_SHARDING_SHARDINGOPS_H

#include "dialects/model/ModelOps.h"

#include "mlir/IR/BuiltinOps.h"

#include "dialects/sharding/ShardingDialect.h.inc"

#define GET_OP_CLASSES
#include "dialects/sharding/ShardingOps.h.inc"

namespace ftc::sharding {

/// On a variable that is a shard: the rows of the whole.
constexpr llvm::StringLiteral rowsAttrName = "sharding.whole_rows";
/// On a variable, function, program or kernel that is the host's, not the
/// GPU's.
constexpr llvm::StringLiteral hostAttrName = "sharding.host";
/// On a variable of the host: the GPU's variable that is copied to it before a
/// function of the host runs, or from it afterwards.
constexpr llvm::StringLiteral fetchedAttrName = "sharding.fetched_from",
                              sentAttrName = "sharding.sent_to";

/// Null if the module is for one rank that offloads nothing.
MeshOp findMesh(mlir::ModuleOp module);

model::NamedTensorType getShardType(model::NamedTensorType whole,
                                    int64_t ranks);

inline bool isShard(model::VariableOp variable) {
  return variable->hasAttr(rowsAttrName);
}

inline bool isOnHost(mlir::Operation *op) { return op->hasAttr(hostAttrName); }

/// Whether each result of `op` takes the place of its operand.
inline bool worksInPlace(mlir::Operation *op) {
  return llvm::isa<AllReduceOp, AllMaxOp, BroadcastOp>(op);
}

/// Whether `op` involves other ranks.
inline bool isCollective(mlir::Operation *op) {
  return worksInPlace(op) || llvm::isa<AllGatherOp, ReduceScatterOp>(op);
}

inline bool waitsForLastMicroBatch(mlir::Operation *collective) {
  return bool(collective->getAttr("last"));
}

/// The op before which a collective must be done.
mlir::Operation *findAwaiter(mlir::Operation *collective);

/// The operands or the results of a conversion, whichever are no shards.
mlir::ValueRange getWholes(mlir::Operation *conversion);
/// The others.
mlir::ValueRange getShards(mlir::Operation *conversion);

template <typename OpT>
mlir::Value convert(mlir::OpBuilder &builder, mlir::Value x, mlir::Type type,
                    bool last = false) {
  return OpT::create(builder, x.getLoc(), type, x, last).getResult(0);
}

} // namespace ftc::sharding

#endif // FTC_DIALECTS_SHARDING_SHARDINGOPS_H
