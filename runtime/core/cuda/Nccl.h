//===- Nccl.h - Collectives between GPUs ----------------------------------===//

#ifndef FTC_RUNTIME_CORE_CUDA_NCCL_H
#define FTC_RUNTIME_CORE_CUDA_NCCL_H

#include "runtime/core/cuda/Gpu.h"
#include "runtime/core/plan/Collective.h"

#include <future>
#include <map>

namespace ftc::cuda {

/// Gives collectives to NCCL on a stream of their own, so that they overlap
/// with kernels. Events order the two streams, and the host never waits.
class Nccl {
public:
  /// Joins the other ranks. Refuses a machine that lacks the library.
  explicit Nccl(const Gpu &gpu);
  Nccl(const Nccl &) = delete;
  ~Nccl();

  /// Has NCCL take its memory, much of which waits for the first collective.
  void connect() const;

  void enqueue(const CollectiveLaunch &launch, CUdeviceptr arena);

private:
  struct Calls;

  /// Until `stop`. After a fault of the network, every wait for the GPU would
  /// last for ever, so this ends the job.
  void watch(std::future<void> stop) const;
  void add(CollectiveLaunch::Kind kind, const CollectiveLaunch::Tensor &tensor,
           CUdeviceptr arena) const;
  void unreduce(const CollectiveLaunch::Tensor &tensor,
                CUdeviceptr arena) const;

  const Gpu &gpu;
  std::unique_ptr<const Calls> calls;
  void *communicator = nullptr;
  Owned<CUstream, &Driver::cuStreamDestroy> stream;
  Event ready;
  /// By a collective's number.
  std::map<size_t, Event> done;
  std::promise<void> stopWatching;
  std::future<void> watchdog;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_NCCL_H
