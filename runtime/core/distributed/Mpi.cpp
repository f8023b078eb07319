//===- Mpi.cpp - Open MPI, loaded at run time -----------------------------===//

#include "runtime/core/distributed/Mpi.h"

#include "support/Environment.h"
#include "support/Error.h"
#include "support/SharedLibrary.h"
#include "support/Units.h"

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <dlfcn.h>
#include <numeric>
#include <thread>
#include <unistd.h>

using namespace ftc;

/// MPI counts in an int.
constexpr size_t mostAtOnce = 1 << 26;

static SharedLibrary loadMpi() {
  SharedLibrary library("libmpi.so.40");
  if (!library)
    refuse("this trainer was compiled for several ranks, and cannot load Open "
           "MPI ({}); install it, or recompile with sharding.ranks = 1",
           library.getProblem());
  // Its plugins look for its symbols.
  dlopen(library.getPath().c_str(), RTLD_NOW | RTLD_GLOBAL);
  return library;
}

namespace {
/// No call's result needs a check: on an error, MPI ends the job.
struct MpiCalls {
  static const MpiCalls &get() {
    static const MpiCalls calls;
    return calls;
  }

  SharedLibrary library = loadMpi();

#define FTC_MPI_CALL(name)                                                     \
  decltype(::name) *name = library.get<decltype(::name)>(#name)
  // NOLINTBEGIN(readability-identifier-naming): mpi.h names them.
  FTC_MPI_CALL(MPI_Init_thread);
  FTC_MPI_CALL(MPI_Finalize);
  FTC_MPI_CALL(MPI_Abort);
  FTC_MPI_CALL(MPI_Comm_rank);
  FTC_MPI_CALL(MPI_Comm_size);
  FTC_MPI_CALL(MPI_Isend);
  FTC_MPI_CALL(MPI_Irecv);
  FTC_MPI_CALL(MPI_Ibcast);
  FTC_MPI_CALL(MPI_Iallgather);
  FTC_MPI_CALL(MPI_Iallgatherv);
  FTC_MPI_CALL(MPI_Iallreduce);
  FTC_MPI_CALL(MPI_Test);
  // NOLINTEND(readability-identifier-naming)
#undef FTC_MPI_CALL

  // mpi.h names these by symbols, which a trainer doesn't link.
  MPI_Comm world = library.get<ompi_communicator_t>("ompi_mpi_comm_world");
  MPI_Datatype byte = library.get<ompi_datatype_t>("ompi_mpi_byte");
  MPI_Datatype f32 = library.get<ompi_datatype_t>("ompi_mpi_float");
  MPI_Datatype f64 = library.get<ompi_datatype_t>("ompi_mpi_double");
  MPI_Op add = library.get<ompi_op_t>("ompi_mpi_op_sum");
};
} // namespace

static void awaitRequest(MPI_Request &request) {
  using namespace std::chrono_literals;
  Stopwatch watch;
  for (int isDone = 0;;) {
    MpiCalls::get().MPI_Test(&request, &isDone, MPI_STATUS_IGNORE);
    if (isDone)
      return;
    if (watch.seconds() < 2e-4)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(watch.seconds() < 0.02 ? 20us : 500us);
  }
}

/// Makes a call that doesn't block, and waits for its request.
template <typename Call, typename... Args>
static void complete(Call *call, Args... args) {
  MPI_Request request = nullptr;
  call(args..., MpiCalls::get().world, &request);
  awaitRequest(request);
}

std::filesystem::path mpi::findLauncher() {
  std::filesystem::path beside =
      MpiCalls::get().library.getPath().parent_path() / "../bin/mpirun";
  return std::filesystem::exists(beside) ? beside.lexically_normal() : "mpirun";
}

/// The transports that Open MPI's files of parameters choose, or "".
static std::string readConfiguredTransports(const SharedLibrary &library) {
  for (const std::filesystem::path &path : std::array<std::filesystem::path, 3>{
           findVariable({"HOME"}).value_or("") + "/.openmpi/mca-params.conf",
           library.getPath().parent_path() / "../etc/openmpi-mca-params.conf",
           "/etc/openmpi/openmpi-mca-params.conf"}) {
    std::ifstream file(path);
    std::string list;
    for (std::string line; std::getline(file, line);) {
      line = line.substr(0, line.find('#'));
      if (size_t sign = line.find('=');
          sign != line.npos && trimSpace(line.substr(0, sign)) == "btl")
        list = trimSpace(line.substr(sign + 1));
    }
    if (!list.empty())
      return list;
  }
  return "";
}

/// The variable overrides those files, so it only adds to what they rule out.
static void ruleOutTcp(const SharedLibrary &library) {
  std::string list = readConfiguredTransports(library);
  if (findVariable({"OMPI_MCA_mca_base_param_files"}) ||
      !(list.empty() || list.starts_with('^')))
    return;
  list += list.empty() ? "^tcp" : ",tcp";
  setenv("OMPI_MCA_btl", list.c_str(), /*overwrite=*/0);
}

mpi::World mpi::start() {
  const MpiCalls &calls = MpiCalls::get();
  // Ranks of one machine share memory, and need hear nothing of its network.
  if (auto local = findVariable({"OMPI_COMM_WORLD_LOCAL_SIZE"});
      local && local == findVariable({"OMPI_COMM_WORLD_SIZE"}))
    ruleOutTcp(calls.library);
  int level = 0;
  calls.MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  if (level < MPI_THREAD_SERIALIZED)
    refuse("{} was built without support for threads; use another Open MPI",
           calls.library.getPath().string());
  World world{};
  calls.MPI_Comm_rank(calls.world, &world.rank);
  calls.MPI_Comm_size(calls.world, &world.size);
  return world;
}

void mpi::finish() { MpiCalls::get().MPI_Finalize(); }

void mpi::abort(int status) {
  MpiCalls::get().MPI_Abort(MpiCalls::get().world, status);
  _exit(status);
}

void mpi::exchange(std::span<const std::byte> outgoing, int to,
                   std::span<std::byte> incoming, int from) {
  const MpiCalls &calls = MpiCalls::get();
  auto getPeer = [](int rank) { return rank == nobody ? MPI_PROC_NULL : rank; };
  MPI_Request receipt = nullptr;
  calls.MPI_Irecv(incoming.data(), int(incoming.size()), calls.byte,
                  getPeer(from), /*tag=*/0, calls.world, &receipt);
  complete(calls.MPI_Isend, outgoing.data(), int(outgoing.size()), calls.byte,
           getPeer(to), /*tag=*/0);
  awaitRequest(receipt);
}

void mpi::broadcast(std::span<std::byte> bytes, int root) {
  const MpiCalls &calls = MpiCalls::get();
  for (size_t first = 0; first < bytes.size(); first += mostAtOnce)
    complete(calls.MPI_Ibcast, &bytes[first],
             int(std::min(mostAtOnce, bytes.size() - first)), calls.byte, root);
}

std::vector<std::string> mpi::gatherAll(std::string_view text, int size) {
  const MpiCalls &calls = MpiCalls::get();
  int length = int(text.size()), width = sizeof(length);
  std::vector<int> lengths(size), starts(size);
  complete(calls.MPI_Iallgather, &length, width, calls.byte, lengths.data(),
           width, calls.byte);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string all(starts.back() + lengths.back(), '\0');
  complete(calls.MPI_Iallgatherv, text.data(), length, calls.byte, all.data(),
           lengths.data(), starts.data(), calls.byte);
  std::vector<std::string> texts(size);
  for (int rank = 0; rank < size; ++rank)
    texts[rank] = all.substr(starts[rank], lengths[rank]);
  return texts;
}

template <typename T>
static void sumOverRanks(std::span<T> values, MPI_Datatype type) {
  const MpiCalls &calls = MpiCalls::get();
  for (size_t first = 0; first < values.size(); first += mostAtOnce)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE is one.
    complete(calls.MPI_Iallreduce, MPI_IN_PLACE, &values[first],
             int(std::min(mostAtOnce, values.size() - first)), type, calls.add);
}

void mpi::sum(std::span<float> values) {
  sumOverRanks(values, MpiCalls::get().f32);
}

void mpi::sum(std::span<double> values) {
  sumOverRanks(values, MpiCalls::get().f64);
}
