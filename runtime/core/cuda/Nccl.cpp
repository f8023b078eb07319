//===- Nccl.cpp - Collectives between GPUs --------------------------------===//

#include "runtime/core/cuda/Nccl.h"

#include "runtime/core/distributed/Ranks.h"
#include "support/Error.h"
#include "support/NvidiaLibrary.h"

using namespace ftc;
using namespace ftc::cuda;

// From nccl.h, which a toolkit may lack. They are the same in all of NCCL 2.
namespace {
enum class NcclType { Bytes = 1, F32 = 7, F64 = 8 };
enum class NcclOperation { Sum = 0, Max = 2 };
struct NcclId {
  std::array<std::byte, 128> bytes;
};
} // namespace

struct Nccl::Calls {
  /// A call that fails in NCCL's words.
  template <typename... Args>
  struct Call {
    void operator()(Args... args) const { check(function(args...), name); }
    void check(int result, const char *what) const {
      if (result != 0)
        fail("NCCL failed in {}: {}; NCCL_DEBUG=WARN shows more{}", what,
             library.get<const char *(int)>("ncclGetErrorString")(result),
             std::getenv("SLURM_GPUS_PER_TASK")
                 ? ". --gpus-per-task hides the other ranks' GPUs from NCCL; "
                   "give Slurm --gpus-per-node instead"
                 : "");
    }

    const SharedLibrary &library;
    const char *name;
    int (*function)(Args...) = library.get<int(Args...)>(name);
  };
  template <typename... Options>
  using Collective = Call<CUdeviceptr, CUdeviceptr, size_t, NcclType,
                          Options..., void *, CUstream>;

  SharedLibrary library = loadNvidiaLibrary("NCCL", {"libnccl.so.2"});
  Call<NcclId *> getId{library, "ncclGetUniqueId"};
  Call<void **, int, NcclId, int> join{library, "ncclCommInitRank"};
  Call<void *> destroy{library, "ncclCommDestroy"};
  Call<void *> abort{library, "ncclCommAbort"};
  Call<void *, int *> getFault{library, "ncclCommGetAsyncError"};
  Call<> beginGroup{library, "ncclGroupStart"};
  Call<> endGroup{library, "ncclGroupEnd"};
  Collective<> allGather{library, "ncclAllGather"};
  Collective<int> broadcast{library, "ncclBroadcast"};
  Collective<NcclOperation> allReduce{library, "ncclAllReduce"};
  Collective<NcclOperation> reduceScatter{library, "ncclReduceScatter"};
  Collective<NcclOperation, int> reduce{library, "ncclReduce"};
};

Nccl::Nccl(const Gpu &gpu)
    : gpu(gpu), calls(std::make_unique<Calls>()),
      ready(gpu.createEvent(CU_EVENT_DISABLE_TIMING)) {
  const Ranks &ranks = Ranks::get();
  // NCCL would connect each algorithm, and take its buffers, on first use.
  setenv("NCCL_RUNTIME_CONNECT", "0", /*overwrite=*/0);
  NcclId id{};
  if (ranks.isFirst())
    calls->getId(&id);
  mpi::broadcast(id.bytes, 0);
  calls->join(&communicator, ranks.count, id, ranks.index);
  gpu.driver.cuStreamCreate(stream.receive(), CU_STREAM_NON_BLOCKING);
  watchdog = std::async(std::launch::async, &Nccl::watch, this,
                        stopWatching.get_future());
}

Nccl::~Nccl() {
  stopWatching.set_value();
  watchdog.wait();
  // An orderly end waits for the other ranks, which after an error never come.
  (std::uncaught_exceptions() ? calls->abort : calls->destroy)
      .function(communicator);
}

void Nccl::connect() const {
  DeviceMemory number = gpu.allocate(sizeof(float));
  gpu.driver.cuStreamSynchronize(gpu.stream);
  calls->allReduce(number, number, 1, NcclType::F32, NcclOperation::Sum,
                   communicator, stream);
  gpu.driver.cuStreamSynchronize(stream);
}

void Nccl::watch(std::future<void> stop) const {
  try {
    while (stop.wait_for(std::chrono::milliseconds(100)) ==
           std::future_status::timeout) {
      int fault = 0;
      calls->getFault(communicator, &fault);
      calls->getFault.check(fault, "a collective");
    }
  } catch (const std::exception &error) {
    Ranks::get().abandon(error);
  }
}

void Nccl::add(CollectiveLaunch::Kind kind,
               const CollectiveLaunch::Tensor &tensor,
               CUdeviceptr arena) const {
  using enum CollectiveLaunch::Kind;
  CUdeviceptr whole = arena + tensor.whole, shard = arena + tensor.shard;
  size_t width = tensor.getWidth();
  NcclType type = tensor.dtype == DType::F64 ? NcclType::F64 : NcclType::F32;
  if (kind == Broadcast)
    return calls->broadcast(whole, whole, tensor.elements * width,
                            NcclType::Bytes, 0, communicator, stream);
  if (kind == AllReduce || kind == AllMax)
    return calls->allReduce(whole, whole, tensor.elements, type,
                            kind == AllMax ? NcclOperation::Max
                                           : NcclOperation::Sum,
                            communicator, stream);

  int ranks = Ranks::get().count;
  if (tensor.shardElements * ranks == tensor.elements)
    return kind == AllGather
               ? calls->allGather(shard, whole, tensor.shardElements * width,
                                  NcclType::Bytes, communicator, stream)
               : calls->reduceScatter(whole, shard, tensor.shardElements, type,
                                      NcclOperation::Sum, communicator, stream);
  // Those two need equal shards, so here each rank is the root in turn.
  for (int root = 0; root < ranks; ++root) {
    auto [first, count] = tensor.getShard(root);
    if (count > 0 && kind == AllGather)
      calls->broadcast(shard, whole + first * width, count * width,
                       NcclType::Bytes, root, communicator, stream);
    else if (count > 0)
      calls->reduce(whole + first * width, shard, count, type,
                    NcclOperation::Sum, root, communicator, stream);
  }
}

void Nccl::unreduce(const CollectiveLaunch::Tensor &tensor,
                    CUdeviceptr arena) const {
  size_t width = tensor.getWidth();
  auto [first, count] = tensor.getShard(Ranks::get().index);
  gpu.driver.cuMemsetD8Async(arena + tensor.whole, 0, tensor.elements * width,
                             gpu.stream);
  if (count > 0)
    gpu.driver.cuMemcpyDtoDAsync(arena + tensor.whole + first * width,
                                 arena + tensor.shard, count * width,
                                 gpu.stream);
}

void Nccl::enqueue(const CollectiveLaunch &launch, CUdeviceptr arena) {
  using enum CollectiveLaunch::Kind;
  if (launch.kind == Await)
    return gpu.driver.cuStreamWaitEvent(gpu.stream, done.at(launch.number), 0);
  if (launch.kind == Unreduce) {
    for (const CollectiveLaunch::Tensor &tensor : launch.tensors)
      unreduce(tensor, arena);
    return;
  }
  gpu.driver.cuEventRecord(ready, gpu.stream);
  gpu.driver.cuStreamWaitEvent(stream, ready, 0);
  calls->beginGroup();
  for (const CollectiveLaunch::Tensor &tensor : launch.tensors)
    add(launch.kind, tensor, arena);
  calls->endGroup();
  auto [event, isNew] = done.try_emplace(launch.number);
  if (isNew)
    event->second = gpu.createEvent(CU_EVENT_DISABLE_TIMING);
  gpu.driver.cuEventRecord(event->second, stream);
}
