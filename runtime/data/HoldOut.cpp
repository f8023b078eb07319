//===- HoldOut.cpp - Choosing examples to evaluate on ---------------------===//

#include "runtime/data/HoldOut.h"

#include "support/Hash.h"

#include <algorithm>
#include <map>

namespace ftc {

std::vector<bool> chooseHeldOut(std::span<const uint64_t> groups,
                                double fraction) {
  std::map<uint64_t, std::vector<size_t>> shuffled;
  for (size_t index = 0; index < groups.size(); ++index)
    shuffled[mix({groups[index]})].push_back(index);
  std::vector<bool> heldOut(groups.size());
  if (shuffled.size() < 2)
    return heldOut;

  double wanted = fraction * static_cast<double>(groups.size());
  size_t taken = 0;
  auto take = [&](const std::vector<size_t> &members) {
    for (size_t index : members)
      heldOut[index] = true;
    taken += members.size();
  };
  for (const auto &[key, members] : shuffled) {
    bool comesCloser = 2.0 * taken + members.size() <= 2 * wanted;
    if (comesCloser && taken + members.size() < groups.size())
      take(members);
  }
  if (taken == 0)
    take(std::ranges::min_element(shuffled, {}, [](const auto &group) {
           return group.second.size();
         })->second);
  return heldOut;
}

} // namespace ftc
