//===- Collective.h - A launch that involves the other ranks --------------===//

#ifndef FTC_RUNTIME_CORE_PLAN_COLLECTIVE_H
#define FTC_RUNTIME_CORE_PLAN_COLLECTIVE_H

#include "support/DType.h"

#include <algorithm>
#include <vector>

namespace ftc {

/// Elements from `first` on.
struct Stretch {
  size_t first = 0, count = 0;

  /// The part that `other` has too.
  Stretch within(const Stretch &other) const {
    size_t start = std::max(first, other.first);
    size_t end = std::min(first + count, other.first + other.count);
    return {start, end > start ? end - start : 0};
  }
};

/// A rank's part of a tensor. The last ones may be short, or empty.
inline Stretch findShard(size_t elements, size_t shardElements, int rank) {
  return Stretch{std::min(rank * shardElements, elements), shardElements}
      .within({0, elements});
}

/// As the `sharding` dialect defines them.
struct CollectiveLaunch {
  enum class Kind {
    AllGather,
    ReduceScatter,
    AllReduce,
    AllMax,
    Broadcast,
    Unreduce,
    /// Waits for the collective with the same `number`.
    Await
  };

  struct Tensor {
    /// Offsets, which are the same for the kinds that work in place.
    size_t whole, shard;
    DType dtype;
    size_t elements, shardElements;

    Stretch getShard(int rank) const {
      return findShard(elements, shardElements, rank);
    }
    size_t getWidth() const { return getByteWidth(dtype); }
  };

  Kind kind;
  size_t number = 0;
  /// Whether only a step's last micro-batch runs it.
  bool isLast = false;
  std::vector<Tensor> tensors;
};

} // namespace ftc

#endif // FTC_RUNTIME_CORE_PLAN_COLLECTIVE_H
