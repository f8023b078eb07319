//===- Mirror.cpp - The host's copy of some small variables ---------------===//

#include "runtime/core/cuda/Mirror.h"

using namespace ftc;
using namespace ftc::cuda;

Mirror::Mirror(const Plan &plan, bool (*isHeld)(const Variable &)) {
  std::map<size_t, size_t> ends;
  for (Role role : {Role::Input, Role::Setting, Role::Metric})
    for (const Variable &variable : plan.withRole(role))
      if (isHeld(variable))
        ends[variable.offset] = variable.offset + variable.bytes();
  size_t lastEnd = 0;
  for (auto [offset, end] : ends) {
    if (stretches.empty() || offset >= lastEnd + arenaAlignment)
      stretches.push_back({offset});
    stretches.back().bytes.resize(end - stretches.back().offset);
    lastEnd = end;
  }
}

size_t Mirror::findStretch(const Variable &variable) const {
  return std::ranges::upper_bound(stretches, variable.offset, {},
                                  &Stretch::offset) -
         stretches.begin() - 1;
}

std::span<const std::byte> Mirror::read(const Variable &variable) const {
  const Stretch &stretch = stretches[findStretch(variable)];
  return std::span(stretch.bytes)
      .subspan(variable.offset - stretch.offset, variable.bytes());
}

std::span<std::byte> Mirror::write(const Variable &variable) {
  Stretch &stretch = stretches[findStretch(variable)];
  size_t first = variable.offset - stretch.offset;
  stretch.firstChanged = std::min(stretch.firstChanged, first);
  stretch.endChanged = std::max(stretch.endChanged, first + variable.bytes());
  return std::span(stretch.bytes).subspan(first, variable.bytes());
}
