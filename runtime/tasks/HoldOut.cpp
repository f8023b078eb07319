//===- HoldOut.cpp - Choosing examples to evaluate on ---------------------===//

#include "runtime/tasks/HoldOut.h"

#include "support/Hash.h"

#include <algorithm>

namespace ftc {

std::vector<bool> chooseHeldOut(size_t examples,
                                const std::function<uint64_t(size_t)> &groupOf,
                                double fraction) {
  // Sorted, a group's keys lie together, and the groups are shuffled.
  auto keyOf = [&](size_t index) { return mix({groupOf(index)}); };
  std::vector<uint64_t> keys(examples), chosen;
  for (size_t index = 0; index < examples; ++index)
    keys[index] = keyOf(index);
  std::ranges::sort(keys);

  double wanted = fraction * static_cast<double>(examples);
  size_t taken = 0;
  std::pair<size_t, uint64_t> smallest{examples, 0};
  for (size_t first = 0, members = 0; first < examples; first += members) {
    members = std::ranges::equal_range(keys, keys[first]).size();
    smallest = std::min(smallest, {members, keys[first]});
    if (2.0 * taken + members <= 2 * wanted && taken + members < examples) {
      chosen.push_back(keys[first]);
      taken += members;
    }
  }
  if (taken == 0 && smallest.first < examples)
    chosen.push_back(smallest.second);

  std::vector<bool> heldOut(examples);
  for (size_t index = 0; index < examples; ++index)
    heldOut[index] = std::ranges::binary_search(chosen, keyOf(index));
  return heldOut;
}

} // namespace ftc
