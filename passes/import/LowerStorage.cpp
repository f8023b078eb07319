//===- LowerStorage.cpp - Weights as they lie in memory -------------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_EXECLOWERSTORAGEPASS
#include "passes/Passes.h.inc"

/// f(read) -> f(decode(read)), and take(read) -> decode(take(read))
///
/// Each use decodes for itself, so that no wide copy lives longer than it must.
static void decodeAtUses(ReadOp read, exec::StorageAttr storage) {
  NamedTensorType logical = read.getType();
  NamedTensorType stored = storage.getStoredType(logical);
  read.getResult().setType(stored);
  for (OpOperand *use :
       llvm::to_vector(llvm::make_pointer_range(read->getUses()))) {
    model::Builder b(use->getOwner());
    auto take = dyn_cast<TakeOp>(use->getOwner());
    if (!take || !llvm::is_contained(stored.getAxes(),
                                     logical.getAxis(take.getAxis()))) {
      use->set(storage.decode(b, read, logical));
      continue;
    }
    Value found = b.take(read, take.getIndices(), take.getAxis());
    take.replaceAllUsesWith(storage.decode(b, found, take.getType()));
    take.erase();
  }
}

namespace {
struct ExecLowerStoragePass
    : impl::ExecLowerStoragePassBase<ExecLowerStoragePass> {
  void runOnOperation() override {
    llvm::StringMap<exec::StorageAttr> storages;
    for (VariableOp variable : getOperation().getOps<VariableOp>()) {
      auto storage =
          variable->getAttrOfType<exec::StorageAttr>(exec::storageAttrName);
      if (!storage || variable->hasAttr(exec::logicalTypeAttrName))
        continue;
      variable->setAttr(exec::logicalTypeAttrName, variable.getTypeAttr());
      variable.setType(storage.getStoredType(variable.getType()));
      storages[variable.getSymName()] = storage;
    }
    SmallVector<ReadOp> reads;
    getOperation().walk([&](ReadOp read) { reads.push_back(read); });
    for (ReadOp read : reads)
      if (exec::StorageAttr storage = storages.lookup(read.getVariable()))
        decodeAtUses(read, storage);
  }
};
} // namespace
} // namespace ftc
