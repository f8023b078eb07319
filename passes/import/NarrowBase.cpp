//===- NarrowBase.cpp - Frozen matrices in 16 bits ------------------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELNARROWBASEPASS
#include "passes/Passes.h.inc"

namespace {
struct ModelNarrowBasePass
    : impl::ModelNarrowBasePassBase<ModelNarrowBasePass> {
  using Base::Base;

  void runOnOperation() override {
    auto storage = exec::RoundedAttr::get(
        &getContext(), cast<FloatType>(getHalfType(&getContext(), type)));
    for (VariableOp variable : getOperation().getOps<VariableOp>())
      if (variable.getRole() == Role::Base && variable.getType().getRank() > 1)
        variable->setAttr(exec::storageAttrName, storage);
  }
};
} // namespace
} // namespace ftc
