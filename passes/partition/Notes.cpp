//===- Notes.cpp - Where sharding does less than was asked ----------------===//

#include "passes/partition/Notes.h"

#include "dialects/sharding/ShardingOps.h"

#include <fmt/format.h>

using namespace mlir;
using namespace ftc::model;

std::vector<std::string> ftc::listShardingNotes(ModuleOp module, bool isCuda) {
  sharding::MeshOp mesh = sharding::findMesh(module);
  std::vector<std::string> notes;
  if (!mesh)
    return notes;
  auto noteUnless = [&](function_ref<bool(VariableOp)> isDone, const char *key,
                        const char *reason) {
    auto left = llvm::filter_to_vector(
        module.getOps<VariableOp>(), [&](VariableOp weight) {
          return weight.isTrainable() && weight.getType().getRank() > 0 &&
                 !isDone(weight);
        });
    if (!left.empty())
      notes.push_back(fmt::format(
          "{} has no effect on {} of the weights, such as '{}', since {}", key,
          left.size(), left.front().getSymName().str(), reason));
  };
  if (mesh.getRanks() > 1 && mesh.getZero() > 0)
    noteUnless(
        sharding::isShard, "sharding.zero",
        "the optimizer mixes their rows, other than in a sum or maximum");
  if (mesh.getOffload() && isCuda)
    noteUnless(sharding::isOnHost, "sharding.offload",
               "their update needs a product, or a sum over ranks");
  else if (mesh.getOffload())
    notes.emplace_back("sharding.offload has no effect, since a CPU trainer "
                       "keeps everything on the host");
  return notes;
}
