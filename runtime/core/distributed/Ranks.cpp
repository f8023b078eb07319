//===- Ranks.cpp - The processes that train together ----------------------===//

#include "runtime/core/distributed/Ranks.h"

#include "runtime/core/distributed/Starter.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Units.h"

#include <sched.h>
#include <thread>
#include <unistd.h>

using namespace ftc;

static Ranks theRanks;

const Ranks &Ranks::get() { return theRanks; }

/// The variable in which a launcher gives the number of ranks, or null.
static const char *findSizeVariable() {
  for (const char *name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
    if (std::getenv(name))
      return name;
  return nullptr;
}

/// One task is most often a shell, from which the ranks are yet to be started.
bool Ranks::wereLaunched() {
  const char *name = findSizeVariable();
  return name && (std::string_view(name).starts_with("OMPI") ||
                  std::atoi(std::getenv(name)) > 1);
}

/// This process's machine, and the cores that it may use.
static Json describePlace() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core)
    if (CPU_ISSET(core, &allowed))
      cores.push_back(core);
  return {{"host", host.data()}, {"cores", cores}};
}

void Ranks::join(int count) {
  if (count == 1) {
    const char *name = findSizeVariable();
    if (int size = name ? std::atoi(std::getenv(name)) : 1; size > 1)
      refuse("this trainer was compiled for one rank, and {0} were started; "
             "recompile it with --set sharding.ranks={0}, or for separate runs "
             "unset {1}",
             size, name);
    return;
  }
  auto [rank, size] = mpi::start();
  borrowStarterStreams(/*takesInput=*/rank == 0);
  theRanks = {.index = rank, .count = size, .localCount = 0, .sharers = 0};
  setConsoleSilent(rank != 0);
  if (size != count)
    refuse("this trainer was compiled for {}, and MPI finds {}; start that "
           "many (with srun, add --mpi=pmix), or recompile it with --set "
           "sharding.ranks={}",
           formatCount(count, "rank"), size, size);

  std::vector<Json> places = theRanks.gather(describePlace());
  for (int other = 0; other < size; ++other) {
    bool isLocal = places[other]["host"] == places[rank]["host"];
    theRanks.localCount += isLocal;
    theRanks.localIndex += isLocal && other < rank;
    theRanks.sharers += places[other] == places[rank];
  }
}

void Ranks::leave() const {
  if (count == 1)
    return;
  meet();
  tellStarterOfEnd();
  mpi::finish();
}

void Ranks::abandon(const std::exception &error) const {
  using namespace std::chrono_literals;
  // If a lower rank has met the same error, its report ends this wait.
  if (!isFirst())
    std::this_thread::sleep_for(2s + std::min(index, 20) * 100ms);
  setConsoleSilent(false);
  if (!isFirst())
    say("rank {} of {} failed:", index, count);
  int status = reportError(error);
  tellStarterOfEnd();
  mpi::abort(status);
}

std::vector<std::optional<size_t>> Ranks::deal(size_t microBatches) const {
  std::vector<std::optional<size_t>> turns;
  for (size_t microBatch = index; microBatch < roundUp(microBatches);
       microBatch += count)
    turns.push_back(microBatch < microBatches ? std::optional(microBatch)
                                              : std::nullopt);
  return turns;
}

// CBOR, since JSON text would lose NaN and bytes that are not UTF-8.
std::vector<Json> Ranks::gather(const Json &value) const {
  if (count == 1)
    return std::vector<Json>(1, value);
  std::string bytes;
  Json::to_cbor(value, bytes);
  std::vector<Json> values;
  for (const std::string &each : mpi::gatherAll(bytes, count))
    values.push_back(Json::from_cbor(each));
  return values;
}

Json Ranks::follow(const std::function<Json()> &decide) const {
  return gather(isFirst() ? decide() : Json()).front();
}

bool Ranks::any(bool condition) const {
  std::vector<double> votes{double(condition)};
  sum(votes);
  return votes[0] > 0;
}
