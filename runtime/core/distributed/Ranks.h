//===- Ranks.h - The processes that train together ------------------------===//

#ifndef FTC_RUNTIME_CORE_DISTRIBUTED_RANKS_H
#define FTC_RUNTIME_CORE_DISTRIBUTED_RANKS_H

#include "runtime/core/distributed/Mpi.h"
#include "support/Json.h"

#include <functional>
#include <optional>

namespace ftc {

/// Every rank must make the same calls in the same order. With one rank they
/// are all trivial, and MPI is never loaded.
class Ranks {
public:
  static const Ranks &get();

  /// Whether mpirun, srun or the like started this process.
  static bool wereLaunched();
  /// Refuses a launcher that started any other number.
  static void join(int count);
  /// Waits for the others, since a launcher ends them when one exits.
  void leave() const;
  /// Reports an error, which the others may have met too, and ends them all.
  [[noreturn]] void abandon(const std::exception &error) const;

  bool isFirst() const { return index == 0; }

  /// The micro-batches that this rank takes, a round at a time. Rank r has the
  /// micro-batches r, r + count, and so on, and perhaps none in the last round.
  std::vector<std::optional<size_t>> deal(size_t microBatches) const;
  /// At least so many micro-batches, that deal evenly.
  size_t roundUp(size_t microBatches) const {
    return (microBatches + count - 1) / count * count;
  }

  /// Each rank's value, by rank.
  std::vector<Json> gather(const Json &value) const;
  /// Only the first rank works out the value.
  Json follow(const std::function<Json()> &decide) const;
  bool any(bool condition) const;
  void meet() const { any(false); }

  template <typename T>
  void sum(std::vector<T> &values) const {
    if (count > 1)
      mpi::sum(std::span(values));
  }

  int index = 0, count = 1;
  /// Among the ranks of this machine.
  int localIndex = 0, localCount = 1;
  /// The ranks that may run on the same cores, this one included.
  int sharers = 1;
};

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DISTRIBUTED_RANKS_H
