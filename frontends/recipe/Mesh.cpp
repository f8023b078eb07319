//===- Mesh.cpp - The `sharding` section, as an op ------------------------===//

#include "frontends/recipe/Mesh.h"

#include "dialects/sharding/ShardingOps.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

static int64_t chooseBucketBytes(const Settings &settings, ModuleOp module) {
  if (settings.hasValue("sharding.bucket")) {
    auto [bytes, isFraction] = settings.getMemory("sharding.bucket");
    if (isFraction || bytes < 1)
      settings.reject("sharding.bucket",
                      "sharding.bucket must be an amount such as 32 MiB");
    return int64_t(bytes);
  }
  // A link is at full speed by this size. A small model gets several buckets
  // all the same, so that there is something to overlap.
  constexpr int64_t ample = 32 << 20, fewestBuckets = 16;
  int64_t weights = 0;
  for (VariableOp variable : module.getOps<VariableOp>())
    weights += variable.getInit() ? variable.getType().getNumBytes() : 0;
  return std::clamp<int64_t>(weights / fewestBuckets, 1, ample);
}

void addMesh(Sections &sections, ModuleOp module) {
  constexpr int64_t mostRanks = 1 << 16;
  const Settings &settings = sections.settings;
  int64_t ranks = settings.getInteger("sharding.ranks"),
          zero = settings.getInteger("sharding.zero");
  bool offload = settings.getBool("sharding.offload");
  if (zero > 3)
    settings.reject("sharding.zero", "sharding.zero must be 0, 1, 2 or 3");
  if (ranks > mostRanks)
    settings.reject("sharding.ranks",
                    fmt::format("sharding.ranks may be at most {}", mostRanks));
  if (ranks == 1 && (zero > 0 || settings.hasValue("sharding.bucket")))
    sections.notes.push_back(
        fmt::format("{} has no effect, since sharding.ranks is 1",
                    zero > 0 ? "sharding.zero" : "sharding.bucket"));
  if (ranks == 1 && !offload)
    return;
  module.getContext()->loadDialect<sharding::ShardingDialect>();
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  sharding::MeshOp::create(builder, module.getLoc(), ranks, zero,
                           chooseBucketBytes(settings, module), offload);
}

} // namespace ftc::recipe
