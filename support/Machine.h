//===- Machine.h - What this machine offers a process ---------------------===//

#ifndef FTC_SUPPORT_MACHINE_H
#define FTC_SUPPORT_MACHINE_H

#include <cstdint>

namespace ftc {

/// `OMP_NUM_THREADS`, or else the cores that affinity and cgroups allow.
int getDefaultThreadCount();

/// Physical memory, or a cgroup's limit if that is lower.
uint64_t getMemoryBytes();

/// What this process could still take without swapping or meeting a cgroup's
/// limit. Cached files count as free.
uint64_t getSpareMemoryBytes();

/// The most physical memory that this process has held so far.
uint64_t getPeakResidentBytes();

} // namespace ftc

#endif // FTC_SUPPORT_MACHINE_H
