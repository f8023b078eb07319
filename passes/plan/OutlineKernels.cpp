//===- OutlineKernels.cpp - Names each distinct fusion once ---------------===//

#include "dialects/model/Locations.h"
#include "passes/Passes.h"
#include "passes/Utilities.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_EXECOUTLINEKERNELSPASS
#include "passes/Passes.h.inc"

/// The ops that a kernel is named and placed by, the most telling first.
static SmallVector<Operation *> rankOps(Block &body) {
  SmallVector<Operation *> ops;
  for (Operation &op : body.without_terminator())
    if (!isa<ConstantOp, ReshapeOp>(op))
      ops.push_back(&op);
  auto getRank = [](Operation *op) {
    if (isa<CastOp, BroadcastOp, IotaOp>(op))
      return 2;
    return isa<AddOp, SubOp, MulOp, DivOp, NegOp, CompareOp>(op) ? 1 : 0;
  };
  std::ranges::stable_sort(ops, {}, getRank);
  return ops;
}

static std::string describe(ArrayRef<Operation *> ops) {
  constexpr size_t mostWords = 4;
  SetVector<StringRef> words;
  for (Operation *op : ops)
    words.insert(op->getName().stripDialect());
  if (words.empty())
    return "fill";
  return llvm::join(words.getArrayRef().take_front(mostWords), "_");
}

/// Equal fusions from other lines share a kernel, so each keeps its ops'
/// places. Its own is the line of the most telling op, and the last name that
/// it has.
static Location locateDispatch(FusionOp fusion, ArrayRef<Operation *> ranked) {
  SmallVector<Location> places{ranked.empty() ? fusion.getLoc()
                                              : ranked[0]->getLoc()};
  StringRef name;
  for (Operation &op : fusion.getBody()->without_terminator()) {
    places.push_back(op.getLoc());
    StringRef own = getRecipeName(op.getLoc());
    // A reshape has the name of its operand, which may be another kernel's.
    if (!own.empty() && !isa<model::ReshapeOp>(op) &&
        (name.empty() || own != "backward"))
      name = own;
  }
  places[0] = withRecipeName(places[0], name);
  return FusedLoc::get(fusion.getContext(), places, Attribute());
}

/// Makes each dynamic axis follow one of the kernel's own counts, so that all
/// chunks of a tensor share a kernel. Gives the values of those counts.
static SmallVector<Attribute> abstractCounts(KernelOp kernel) {
  SmallVector<Attribute> extents, names;
  auto abstract = [&](Axis &axis) {
    Attribute extent = extentOf(axis);
    size_t position = llvm::find(extents, extent) - extents.begin();
    if (position == extents.size()) {
      extents.push_back(extent);
      names.push_back(
          llvm::is_contained(names, axis.count)
              ? StringAttr::get(kernel.getContext(),
                                axis.count.getValue() + "." + Twine(position))
              : axis.count);
    }
    axis.count = cast<StringAttr>(names[position]);
    axis.start = 0;
  };
  auto retype = [&](Value value) {
    Axes axes(axesOf(value));
    for (Axis &axis : axes)
      if (axis.isDynamic())
        abstract(axis);
    value.setType(typeOf(value).with(axes));
  };
  llvm::for_each(kernel.getBody()->getArguments(), retype);
  for (Operation &op : *kernel.getBody())
    llvm::for_each(op.getResults(), retype);
  kernel.setCountsAttr(ArrayAttr::get(kernel.getContext(), names));
  return extents;
}

namespace {
struct ExecOutlineKernelsPass
    : impl::ExecOutlineKernelsPassBase<ExecOutlineKernelsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<FusionOp> fusions;
    getOperation().walk([&](FusionOp fusion) { fusions.push_back(fusion); });
    llvm::StringMap<SmallVector<KernelOp>> kernelsByName;
    for (FusionOp fusion : fusions) {
      SmallVector<Operation *> ops = rankOps(*fusion.getBody());
      Location place = locateDispatch(fusion, ops);
      std::string name = describe(ops);
      SmallVector<KernelOp> &namesakes = kernelsByName[name];
      if (!namesakes.empty())
        name += "_" + std::to_string(namesakes.size() + 1);

      OpBuilder builder(*getOperation().getOps<func::FuncOp>().begin());
      auto kernel = KernelOp::create(
          builder, ops.empty() ? fusion.getLoc() : ops[0]->getLoc(), name,
          builder.getArrayAttr({}));
      kernel.getRegion().takeBody(fusion.getRegion());
      ArrayAttr extents = builder.getArrayAttr(abstractCounts(kernel));
      auto *same = llvm::find_if(namesakes, [&](KernelOp other) {
        return areEquivalent(other.getRegion(), kernel.getRegion());
      });
      if (same == namesakes.end()) {
        symbols.insert(kernel);
        namesakes.push_back(kernel);
      } else {
        kernel.erase();
        kernel = *same;
      }

      model::Builder b(place, fusion);
      auto dispatch =
          DispatchOp::create(b, fusion.getResultTypes(), kernel.getSymName(),
                             fusion.getInputs(), extents);
      dispatch->setDiscardableAttrs(fusion->getDiscardableAttrDictionary());
      fusion.replaceAllUsesWith(dispatch);
      fusion.erase();
    }
  }
};
} // namespace
} // namespace ftc
