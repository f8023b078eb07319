//===- Dependencies.cpp - Which launches may run at the same time ---------===//

#include "runtime/cuda/Dependencies.h"

#include "runtime/cuda/Operands.h"

#include <bitset>

using namespace ftc;
using namespace ftc::cuda;

namespace {
struct Access {
  size_t begin, end;
  bool isWritten;
};
} // namespace

/// Each part of the workspace counts as one byte after the arena.
static std::vector<Access> listAccesses(const Plan &plan, Launch launch,
                                        size_t part, size_t parts) {
  std::vector<Access> accesses;
  for (auto [offset, bytes, isWritten] :
       findOperands(plan, launch, plan.bounds).tensors)
    accesses.push_back({*offset, *offset + bytes, isWritten});
  size_t workspace = plan.arenaBytes;
  if (std::holds_alternative<ProductLaunch>(launch))
    accesses.push_back({workspace + part, workspace + part + 1, true});
  else if (std::holds_alternative<ConvolutionLaunch>(launch))
    accesses.push_back({workspace, workspace + parts, true});
  else if (const auto *copy = std::get_if<CopyLaunch>(&launch))
    accesses = {{copy->from, copy->from + copy->bytes, false},
                {copy->to, copy->to + copy->bytes, true}};
  // What is not known to touch less may touch anything.
  if (accesses.empty())
    accesses.push_back({0, SIZE_MAX, true});
  return accesses;
}

static bool conflict(std::span<const Access> first,
                     std::span<const Access> second) {
  return std::ranges::any_of(first, [&](const Access &a) {
    return std::ranges::any_of(second, [&](const Access &b) {
      return (a.isWritten || b.isWritten) && a.begin < b.end && b.begin < a.end;
    });
  });
}

std::vector<std::vector<size_t>>
cuda::findDependencies(const Plan &plan, std::span<const Launch> launches,
                       size_t workspaceParts) {
  // The launch one window back waits for all that are two windows back.
  constexpr size_t reach = 2 * overlapWindow;
  std::vector<std::vector<Access>> accesses;
  // Bit d tells whether a launch comes after the one d places before it.
  std::vector<std::bitset<reach>> follows(launches.size());
  std::vector<std::vector<size_t>> dependencies(launches.size());
  for (size_t i = 0; i < launches.size(); ++i) {
    accesses.push_back(
        listAccesses(plan, launches[i], i % workspaceParts, workspaceParts));
    for (size_t d = 1; d < reach && d <= i; ++d)
      if (!follows[i][d] &&
          (d >= overlapWindow || conflict(accesses[i], accesses[i - d]))) {
        dependencies[i].push_back(i - d);
        follows[i] |= follows[i - d] << d;
      }
  }
  return dependencies;
}
