//===- ShardingOps.cpp - Ranks, and what passes between them --------------===//

#include "dialects/sharding/ShardingOps.h"

using namespace mlir;
using namespace ftc::model;

#include "dialects/sharding/ShardingDialect.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/sharding/ShardingOps.cpp.inc"

namespace ftc::sharding {

void ShardingDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/sharding/ShardingOps.cpp.inc"
      >();
}

MeshOp findMesh(ModuleOp module) {
  auto meshes = module.getOps<MeshOp>();
  return meshes.empty() ? MeshOp() : *meshes.begin();
}

NamedTensorType getShardType(NamedTensorType whole, int64_t ranks) {
  Axis rows = whole.getAxes().front();
  rows.size = llvm::divideCeilSigned(rows.size, ranks);
  return whole.replacing(rows.name, rows);
}

Operation *findAwaiter(Operation *collective) {
  Operation *first = collective->getBlock()->getTerminator();
  for (Operation *user : collective->getUsers())
    if (user->isBeforeInBlock(first))
      first = user;
  return first;
}

ValueRange getWholes(Operation *conversion) {
  return isa<ReduceScatterOp>(conversion)
             ? ValueRange(conversion->getOperands())
             : ValueRange(conversion->getResults());
}

ValueRange getShards(Operation *conversion) {
  return isa<AllGatherOp, UnreduceOp>(conversion)
             ? ValueRange(conversion->getOperands())
             : ValueRange(conversion->getResults());
}

static LogicalResult verifyWholeRows(VariableOp variable, Attribute value) {
  MeshOp mesh = findMesh(variable->getParentOfType<ModuleOp>());
  auto rows = dyn_cast<IntegerAttr>(value);
  ArrayRef<Axis> axes = variable.getType().getAxes();
  if (!mesh || !rows || axes.empty() ||
      llvm::divideCeilSigned(rows.getInt(), mesh.getRanksAttr().getInt()) !=
          axes[0].size)
    return variable.emitOpError("is not a rank's share of ")
           << value << " rows";
  return success();
}

static LogicalResult verifyLink(VariableOp variable, Attribute value) {
  auto name = dyn_cast<FlatSymbolRefAttr>(value);
  auto other =
      name ? SymbolTable::lookupNearestSymbolFrom<VariableOp>(variable, name)
           : VariableOp();
  if (!isOnHost(variable) || !other || isOnHost(other) ||
      other.getType() != variable.getType())
    return variable.emitOpError("must be on the host, and ")
           << value << " a variable of its type on the GPU";
  return success();
}

LogicalResult
ShardingDialect::verifyOperationAttribute(Operation *op,
                                          NamedAttribute attribute) {
  StringAttr name = attribute.getName();
  auto variable = dyn_cast<VariableOp>(op);
  if (name == hostAttrName && isa<SymbolOpInterface>(op) &&
      isa<UnitAttr>(attribute.getValue()))
    return success();
  if (variable && name == rowsAttrName)
    return verifyWholeRows(variable, attribute.getValue());
  if (variable && (name == fetchedAttrName || name == sentAttrName))
    return verifyLink(variable, attribute.getValue());
  return op->emitOpError("can't have the attribute ") << name;
}

LogicalResult MeshOp::verify() {
  auto module = dyn_cast<ModuleOp>((*this)->getParentOp());
  if (!module || findMesh(module) != *this)
    return emitOpError("must be the one mesh of a module");
  return success();
}

static LogicalResult verifyConversion(Operation *op) {
  MeshOp mesh = findMesh(op->getParentOfType<ModuleOp>());
  if (!mesh)
    return op->emitOpError("needs a sharding.mesh in its module");
  if (op->getNumOperands() != op->getNumResults())
    return op->emitOpError("expects a result for each operand");
  for (auto [operand, result, whole, shard] : llvm::zip(
           op->getOperands(), op->getResults(), getWholes(op), getShards(op))) {
    NamedTensorType type = typeOf(whole);
    if (type.isDynamic())
      return op->emitOpError("expects static axes");
    if (worksInPlace(op) && operand.getType() != result.getType())
      return op->emitOpError("expects results of its operands' types");
    if (!worksInPlace(op) &&
        (type.getRank() == 0 ||
         shard.getType() != getShardType(type, mesh.getRanksAttr().getInt())))
      return op->emitOpError("expects a shard of ")
             << type << ", not " << shard.getType();
  }
  return success();
}

LogicalResult AllGatherOp::verify() { return verifyConversion(*this); }
LogicalResult ReduceScatterOp::verify() { return verifyConversion(*this); }
LogicalResult AllReduceOp::verify() { return verifyConversion(*this); }
LogicalResult AllMaxOp::verify() { return verifyConversion(*this); }
LogicalResult BroadcastOp::verify() { return verifyConversion(*this); }
LogicalResult UnreduceOp::verify() { return verifyConversion(*this); }

} // namespace ftc::sharding
