//===- Order.cpp - The order of examples in an epoch ----------------------===//

#include "runtime/trainer/session/Order.h"

#include "support/Hash.h"

#include <algorithm>
#include <bit>

namespace ftc {

/// A Feistel network: for each key, a permutation of the numbers that have
/// `2 * halfBits` bits.
static uint64_t permuteBits(uint64_t value, int halfBits, uint64_t key) {
  uint64_t mask = (uint64_t{1} << halfBits) - 1;
  uint64_t left = value >> halfBits, right = value & mask;
  for (uint64_t round = 0; round < 8; ++round) {
    left ^= mix({key, round, right}) & mask;
    std::swap(left, right);
  }
  return left << halfBits | right;
}

size_t DataOrder::exampleAt(uint64_t epoch, size_t position) const {
  if (!shuffle)
    return position;
  // Halves of under four bits mix badly.
  int halfBits = std::max<int>((std::bit_width(examples) + 1) / 2, 4);
  uint64_t key = mix({seed, epoch});
  // Following a cycle until it is back in range permutes the range.
  do
    position = permuteBits(position, halfBits, key);
  while (position >= examples);
  return position;
}

} // namespace ftc
