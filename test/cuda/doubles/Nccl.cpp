//===- Nccl.cpp - NCCL, with files for a network --------------------------===//
//
// At the end of a group, a rank writes its calls and their inputs to a file,
// and poisons their outputs. It reads the others' files only when something
// waits for its stream, so a result that is used too early always shows.
// Sending can't be as late: the host may block in MPI first, where a real GPU
// would go on.
//
//===----------------------------------------------------------------------===//

#include "test/cuda/doubles/Gpu.h"

#include <nccl.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

using namespace doubles;

// NOLINTNEXTLINE(readability-identifier-naming): nccl.h names it.
struct ncclComm {
  std::filesystem::path folder;
  int size, rank;
  int groups = 0;
  CUdeviceptr buffers = 0;

  std::filesystem::path getFile(int group, int sender) const {
    return folder / (std::to_string(group) + "-" + std::to_string(sender));
  }
};

namespace {
enum class Pattern { AllGather, Broadcast, AllReduce, ReduceScatter, Reduce };

/// What must be the same on every rank.
struct Signature {
  size_t count;
  Pattern pattern;
  ncclDataType_t type;
  ncclRedOp_t operation = ncclSum;
  int root = 0;

  bool operator==(const Signature &) const = default;
};

struct Transfer {
  Signature signature;
  const void *input;
  void *output;
  ncclComm_t comm;
  CUstream stream;

  size_t getBytes() const;
  size_t getInputBytes(int rank) const {
    if (signature.pattern == Pattern::Broadcast && rank != signature.root)
      return 0;
    return getBytes() *
           (signature.pattern == Pattern::ReduceScatter ? comm->size : 1);
  }
  size_t getOutputBytes() const {
    if (signature.pattern == Pattern::Reduce && comm->rank != signature.root)
      return 0;
    return getBytes() *
           (signature.pattern == Pattern::AllGather ? comm->size : 1);
  }
};
} // namespace

static int groupDepth;
static std::vector<Transfer> group;

size_t Transfer::getBytes() const {
  ncclDataType_t type = signature.type;
  if (type != ncclUint8 && type != ncclFloat32 && type != ncclFloat64)
    fault("the double lacks NCCL's type %d", type);
  return signature.count * (type == ncclUint8     ? 1
                            : type == ncclFloat32 ? 4
                                                  : 8);
}

template <typename T>
static void fold(const Signature &call, char *total, const char *term) {
  if (call.operation != ncclSum && call.operation != ncclMax)
    fault("the double lacks NCCL's operation %d", call.operation);
  T *to = reinterpret_cast<T *>(total);
  const T *from = reinterpret_cast<const T *>(term);
  // As NCCL's own, the maximum drops a NaN.
  for (size_t i = 0; i < call.count; ++i)
    to[i] =
        call.operation == ncclSum ? to[i] + from[i] : std::fmax(to[i], from[i]);
}

static void takeInput(const Transfer &transfer, int sender, const char *input) {
  const Signature &call = transfer.signature;
  size_t bytes = transfer.getBytes();
  if (transfer.getOutputBytes() == 0 || transfer.getInputBytes(sender) == 0)
    return;
  char *output = reach(transfer.output, transfer.getOutputBytes(), "NCCL");
  if (call.pattern == Pattern::AllGather)
    output += sender * bytes;
  if (call.pattern == Pattern::ReduceScatter)
    input += transfer.comm->rank * bytes;
  if (sender == 0 || call.pattern <= Pattern::Broadcast)
    std::memcpy(output, input, bytes);
  else if (call.type == ncclUint8)
    fault("the double doesn't reduce bytes");
  else
    (call.type == ncclFloat32 ? fold<float> : fold<double>)(call, output,
                                                            input);
}

static bool isNetworkLost() { return readSwitch("PLANT") == "lost-network"; }

static void receiveGroup(const std::vector<Transfer> &transfers, int number) {
  using namespace std::chrono;
  const ncclComm &comm = *transfers[0].comm;
  for (int sender = 0; sender < comm.size; ++sender) {
    auto deadline = steady_clock::now() + minutes(2);
    while (isNetworkLost() ||
           !std::filesystem::exists(comm.getFile(number, sender))) {
      if (steady_clock::now() > deadline)
        fault("rank %d never joins NCCL's group %d", sender, number);
      std::this_thread::sleep_for(microseconds(200));
    }
    std::ifstream file(comm.getFile(number, sender), std::ios::binary);
    for (const Transfer &transfer : transfers) {
      Signature theirs{};
      std::vector<char> input(transfer.getInputBytes(sender));
      file.read(reinterpret_cast<char *>(&theirs), sizeof(theirs));
      file.read(input.data(), std::ssize(input));
      if (!file || theirs != transfer.signature)
        fault("rank %d makes other calls in NCCL's group %d", sender, number);
      takeInput(transfer, sender, input.data());
    }
    if (file.peek() != EOF)
      fault("rank %d makes more calls in NCCL's group %d", sender, number);
  }
}

static void sendGroup(std::vector<Transfer> transfers) {
  ncclComm &comm = *transfers[0].comm;
  CUstream stream = transfers[0].stream;
  catchUp(stream);
  int number = comm.groups++;
  std::filesystem::path path = comm.getFile(number, comm.rank);
  std::ofstream file(path.string() + ".partial", std::ios::binary);
  for (const Transfer &transfer : transfers) {
    file.write(reinterpret_cast<const char *>(&transfer.signature),
               sizeof(Signature));
    if (size_t bytes = transfer.getInputBytes(comm.rank))
      file.write(reach(transfer.input, bytes, "NCCL"), std::streamsize(bytes));
  }
  file.close();
  std::filesystem::rename(path.string() + ".partial", path);
  // Every rank has sent the last group, and so has read the one before.
  std::filesystem::remove(comm.getFile(number - 2, comm.rank));

  for (const Transfer &transfer : transfers)
    if (size_t bytes = transfer.getOutputBytes())
      std::memset(reach(transfer.output, bytes, "NCCL"), simt::poisonByte,
                  bytes);
  enqueue(stream, "collective", [transfers = std::move(transfers), number] {
    receiveGroup(transfers, number);
  });
}

/// A call is in place only with its smaller buffer at the rank's own turn.
static void checkOverlap(const Transfer &transfer) {
  auto input = reinterpret_cast<uintptr_t>(transfer.input),
       output = reinterpret_cast<uintptr_t>(transfer.output);
  size_t own = transfer.comm->rank * transfer.getBytes();
  Pattern pattern = transfer.signature.pattern;
  size_t inputBytes = transfer.getInputBytes(transfer.comm->rank),
         outputBytes = transfer.getOutputBytes();
  if (inputBytes && outputBytes && input < output + outputBytes &&
      output < input + inputBytes &&
      input + (pattern == Pattern::ReduceScatter ? own : 0) !=
          output + (pattern == Pattern::AllGather ? own : 0))
    fault("NCCL's buffers overlap, and are not in place");
}

static ncclResult_t addTransfer(const Transfer &transfer) {
  requireContext("NCCL");
  checkOverlap(transfer);
  // The real one takes much of its memory only at the first collective.
  if (!transfer.comm->buffers &&
      cuMemAlloc(&transfer.comm->buffers,
                 std::stoull(readSwitch("NCCL_MIB", "1")) << 20) !=
          CUDA_SUCCESS)
    return ncclUnhandledCudaError;
  ncclGroupStart();
  group.push_back(transfer);
  return ncclGroupEnd();
}

ncclResult_t ncclGroupStart() {
  ++groupDepth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (--groupDepth < 0)
    return ncclInvalidUsage;
  if (groupDepth == 0 && !group.empty())
    sendGroup(std::exchange(group, {}));
  return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t) {
  return "an error of the simulated NCCL";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  std::snprintf(id->internal, sizeof(id->internal), "%s/ftc-nccl-XXXXXX",
                readSwitch("NETWORK", "/tmp").c_str());
  return mkdtemp(id->internal) ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id,
                              int rank) {
  requireContext("ncclCommInitRank");
  *comm = new ncclComm{id.internal, size, rank};
  return rank >= 0 && rank < size ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  record("disband");
  if (comm->buffers)
    cuMemFree(comm->buffers);
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t *error) {
  *error = isNetworkLost() ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclAllGather(const void *input, void *output, size_t count,
                           ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t stream) {
  return addTransfer(
      {{count, Pattern::AllGather, type}, input, output, comm, stream});
}

ncclResult_t ncclBroadcast(const void *input, void *output, size_t count,
                           ncclDataType_t type, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  return addTransfer({{count, Pattern::Broadcast, type, ncclSum, root},
                      input,
                      output,
                      comm,
                      stream});
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t count,
                           ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t comm, cudaStream_t stream) {
  return addTransfer({{count, Pattern::AllReduce, type, operation},
                      input,
                      output,
                      comm,
                      stream});
}

ncclResult_t ncclReduceScatter(const void *input, void *output, size_t count,
                               ncclDataType_t type, ncclRedOp_t operation,
                               ncclComm_t comm, cudaStream_t stream) {
  return addTransfer({{count, Pattern::ReduceScatter, type, operation},
                      input,
                      output,
                      comm,
                      stream});
}

ncclResult_t ncclReduce(const void *input, void *output, size_t count,
                        ncclDataType_t type, ncclRedOp_t operation, int root,
                        ncclComm_t comm, cudaStream_t stream) {
  return addTransfer({{count, Pattern::Reduce, type, operation, root},
                      input,
                      output,
                      comm,
                      stream});
}
