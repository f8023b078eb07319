//===- LocalRanks.h - Starts the ranks on this machine --------------------===//

#ifndef FTC_RUNTIME_CORE_DISTRIBUTED_LOCALRANKS_H
#define FTC_RUNTIME_CORE_DISTRIBUTED_LOCALRANKS_H

#include <span>

namespace ftc {

/// Runs this program as so many ranks, and returns the job's exit status.
int runLocalRanks(int count, std::span<const char *const> arguments);

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DISTRIBUTED_LOCALRANKS_H
