//===- SplitConcatenations.cpp - Skip connections with no copy ------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELSPLITCONCATENATIONSPASS
#include "passes/Passes.h.inc"

/// Whether `x` is a sum of tensors that are padded along their last axis, which
/// is what a concatenation is. If so, `pads` gets them.
static bool collectPads(Value x, SmallVectorImpl<PadOp> &pads) {
  if (auto add = x.getDefiningOp<AddOp>())
    return llvm::all_of(add.getOperands(), [&](Value term) {
      return term.getType() == x.getType() && collectPads(term, pads);
    });
  if (auto renaming = x.getDefiningOp<ReshapeOp>();
      renaming && axesOf(renaming.getX()).size() == 4 &&
      axesOf(renaming.getX()).drop_back() == axesOf(x).drop_back())
    x = renaming.getX();
  auto pad = x.getDefiningOp<PadOp>();
  pads.push_back(pad);
  return pad && axesOf(x).back().name == pad.getAxis();
}

/// convolve(concat(x, y), w) -> convolve(x, slice(w)) + convolve(y, slice(w))
static void splitConcatenation(ConvolutionOp op) {
  SmallVector<PadOp> pads;
  if (op.getComputes() != Part::Output || op.getGroups() != 1 ||
      !collectPads(op.get(Part::Input), pads))
    return;
  model::Builder b(op);
  Value filter = op.get(Part::Filter), total = op.getBase();
  for (PadOp pad : pads) {
    Value part =
        b.slice(filter, axesOf(filter).back().name, pad.getStartAttr().getInt(),
                axesOf(pad.getX()).back().size);
    total = op.buildLike(b, Part::Output, {pad.getX(), part, op}, total);
  }
  op.replaceAllUsesWith(total);
  op.erase();
  // A part may be a concatenation itself.
  for (size_t i = 0; i < pads.size(); ++i) {
    auto next = total.getDefiningOp<ConvolutionOp>();
    total = next.getBase();
    splitConcatenation(next);
  }
}

namespace {
struct ModelSplitConcatenationsPass
    : impl::ModelSplitConcatenationsPassBase<ModelSplitConcatenationsPass> {
  void runOnOperation() override { getOperation().walk(splitConcatenation); }
};
} // namespace
} // namespace ftc
