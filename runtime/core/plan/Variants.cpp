//===- Variants.cpp - A function, less what a micro-batch can skip --------===//

#include "runtime/core/plan/Variants.h"

#include <set>

using namespace ftc;
using Kind = CollectiveLaunch::Kind;

static std::vector<Launch> dropLastCollectives(std::vector<Launch> launches) {
  std::set<size_t> dropped;
  for (const Launch &launch : launches)
    if (const auto *call = std::get_if<CollectiveLaunch>(&launch))
      if (call->isLast)
        dropped.insert(call->number);
  std::erase_if(launches, [&](const Launch &launch) {
    const auto *call = std::get_if<CollectiveLaunch>(&launch);
    return call && dropped.contains(call->number);
  });
  return launches;
}

static std::vector<Launch>
keepCollectives(const std::vector<Launch> &launches) {
  std::vector<Launch> kept;
  for (const Launch &launch : launches) {
    const auto *call = std::get_if<CollectiveLaunch>(&launch);
    if (!call || call->kind == Kind::Await || call->kind == Kind::Unreduce)
      continue;
    // What this rank puts in is the gradient so far, and nothing more.
    if (call->kind == Kind::ReduceScatter && !call->isLast)
      kept.emplace_back(
          CollectiveLaunch{.kind = Kind::Unreduce, .tensors = call->tensors});
    kept.push_back(launch);
    kept.emplace_back(CollectiveLaunch{Kind::Await, call->number});
  }
  return kept;
}

void ftc::addVariants(Plan &plan) {
  plan.functions["accumulate.early"] =
      dropLastCollectives(plan.getFunction("accumulate"));
  plan.microBatchFunctions.emplace_back("accumulate.early");
  for (const std::string &name : plan.microBatchFunctions)
    plan.functions[name + ".idle"] = keepCollectives(plan.getFunction(name));
}
