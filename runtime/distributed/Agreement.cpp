//===- Agreement.cpp - Checks that ranks run the same job -----------------===//

#include "runtime/distributed/Agreement.h"

#include "runtime/distributed/Ranks.h"
#include "support/Error.h"

using namespace ftc;

/// Calls `refuse(rank, key, theirs, ours)` for an entry of `values` that some
/// rank has otherwise than the first.
template <typename Refuse>
static void compareRanks(const Json &values, Refuse refuse) {
  std::vector<Json> all = Ranks::get().gather(values);
  for (size_t rank = 1; rank < all.size(); ++rank)
    for (const auto &[key, ours] : all[0].items())
      if (all[rank][key].dump() != ours.dump())
        refuse(rank, key, all[rank][key], ours);
}

void ftc::requireSameSettings(const Settings &settings,
                              const std::string &planHash) {
  compareRanks({{"plan", planHash}}, [](size_t rank, auto &&...) {
    refuse("rank {} runs another trainer than rank 0; copy the same one to "
           "every machine",
           rank);
  });
  compareRanks(settings.resolved(), [](size_t rank, const std::string &key,
                                       const Json &theirs, const Json &ours) {
    refuse("{} is {} on rank 0, but {} on rank {}; if an environment variable "
           "sets it, pass that on with mpirun -x NAME",
           key, ours.dump(), theirs.dump(), rank);
  });
}

void ftc::requireSameInputs(const Json &inputs) {
  compareRanks(inputs, [](size_t rank, const std::string &key, auto &&...) {
    refuse("the files of {} differ between rank 0 and rank {}; give every "
           "machine the same ones",
           key, rank);
  });
}
