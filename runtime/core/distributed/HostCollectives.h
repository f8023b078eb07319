//===- HostCollectives.h - Collectives between CPUs -----------------------===//

#ifndef FTC_RUNTIME_CORE_DISTRIBUTED_HOSTCOLLECTIVES_H
#define FTC_RUNTIME_CORE_DISTRIBUTED_HOSTCOLLECTIVES_H

#include "runtime/core/plan/Collective.h"
#include "support/Workers.h"

#include <map>
#include <span>

namespace ftc {

/// Runs collectives in order on a thread of its own. They are made of MPI's
/// point-to-point calls, since its own collectives allocate as they go, and add
/// in an order that depends on the network.
class HostCollectives {
public:
  explicit HostCollectives(char *arena) : arena(arena) {}

  /// `launch` must last until it has been awaited.
  void execute(const CollectiveLaunch &launch);

private:
  /// Elements in the arena.
  struct Run {
    char *data;
    size_t count;
    DType dtype;
  };
  using Runs = std::vector<Run>;
  using Combine = void (*)(const Run &target, const std::byte *values);

  Runs listPieces(const CollectiveLaunch &launch, int rank) const;
  Runs listShards(const CollectiveLaunch &launch) const;
  void exchange(Runs outgoing, int to, Runs incoming, int from,
                Combine combine);
  void gather(const CollectiveLaunch &launch);
  void reduce(const CollectiveLaunch &launch, const Runs &sums);
  void communicate(const CollectiveLaunch &launch);
  void unreduce(const CollectiveLaunch &launch) const;

  char *arena;
  /// A bucket's tensors travel together, in messages of this size.
  std::vector<std::byte> outbox = std::vector<std::byte>(1 << 20),
                         inbox = outbox;
  std::map<size_t, std::future<void>> running;
  Workers courier{1};
};

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DISTRIBUTED_HOSTCOLLECTIVES_H
