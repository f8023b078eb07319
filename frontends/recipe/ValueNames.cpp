//===- ValueNames.cpp - Gives ops the recipe's names ----------------------===//

#include "dialects/model/Locations.h"
#include "frontends/recipe/Tracer.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

/// Empty for an instance of a repeated layer, as all share one function.
static StringRef getLayerName(StringRef path) {
  StringRef last = path.substr(path.rfind('.') + 1);
  return last.find_first_not_of("0123456789") == StringRef::npos ? "" : last;
}

/// The op that makes a tensor, and through any reshapes the one that does the
/// work.
static SmallVector<Operation *> findOpsToName(const Object &object) {
  SmallVector<Operation *> ops;
  Operation *op = object.tensor() ? object.tensor().getDefiningOp() : nullptr;
  while (op && !isa<ReadOp, ConstantOp>(op)) {
    ops.push_back(op);
    op = isa<ReshapeOp>(op) ? op->getOperand(0).getDefiningOp() : nullptr;
  }
  return ops;
}

void Tracer::nameLocal(const Object &object, StringRef name) {
  StringRef layer = getLayerName(frame().path);
  for (Operation *op : findOpsToName(object))
    if (getRecipeName(op->getLoc()).empty())
      op->setLoc(withRecipeName(op->getLoc(),
                                layer + (layer.empty() ? "" : ".") + name));
}

void Tracer::nameResult(const Object &result, StringRef path) {
  StringRef layer = getLayerName(path);
  if (layer.empty())
    return;
  // An inner layer's name says more than this one, and a local's less.
  for (Operation *op : findOpsToName(result))
    if (StringRef old = getRecipeName(op->getLoc());
        old.empty() || old.starts_with(layer.str() + "."))
      op->setLoc(withRecipeName(op->getLoc(), layer));
}

} // namespace ftc::recipe
