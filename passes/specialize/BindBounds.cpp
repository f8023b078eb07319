//===- BindBounds.cpp - Gives every dynamic axis its bound ----------------===//

#include "dialects/model/Declarations.h"
#include "passes/Passes.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_MODELBINDBOUNDSPASS
#include "passes/Passes.h.inc"

namespace {
struct ModelBindBoundsPass
    : impl::ModelBindBoundsPassBase<ModelBindBoundsPass> {
  using Base::Base;

  void runOnOperation() override {
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](NamedTensorType type) {
      // A pass has no more trained rows or examples than it has tokens.
      Axes axes(type.getAxes());
      for (Axis &axis : axes)
        if (axis.isDynamic() && axis.size == 0)
          axis.size =
              findCountKind(getOperation(), axis.count) == CountKind::Repetition
                  ? keys
                  : tokens;
      return std::pair(Type(type.with(axes)), WalkResult::skip());
    });
    replacer.recursivelyReplaceElementsIn(getOperation(), /*replaceAttrs=*/true,
                                          /*replaceLocs=*/false,
                                          /*replaceTypes=*/true);
  }
};
} // namespace
} // namespace ftc
