//===- Machine.cpp - What this machine offers a process -------------------===//

#include "support/Machine.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sched.h>
#include <unistd.h>

using namespace ftc;

namespace fs = std::filesystem;

/// The folders of this process's cgroups and their ancestors, each of which
/// may set a limit.
static std::vector<fs::path> findCgroupFolders() {
  std::vector<fs::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controller, group;
       std::getline(groups, id, ':') && std::getline(groups, controller, ':') &&
       std::getline(groups, group);) {
    folders.push_back(fs::path("/sys/fs/cgroup") / controller);
    for (const fs::path &part : fs::path(group).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

/// Infinite for an absent file or a number that says "no limit".
static double readLimit(const fs::path &path, int position = 0) {
  std::ifstream file(path);
  double value = 0;
  for (int i = 0; i <= position; ++i)
    file >> value;
  return file && value > 0 ? value : INFINITY;
}

int ftc::getDefaultThreadCount() {
  if (const char *text = std::getenv("OMP_NUM_THREADS"))
    if (long count = std::strtol(text, nullptr, 10); count > 0)
      return int(std::min<long>(count, CPU_SETSIZE));

  cpu_set_t allowed;
  double cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : double(sysconf(_SC_NPROCESSORS_ONLN));
  for (const fs::path &folder : findCgroupFolders()) {
    // With no quota the ratio is infinite or NaN, which `fmin` passes over.
    cores = std::fmin(cores, readLimit(folder / "cpu.max") /
                                 readLimit(folder / "cpu.max", 1));
    cores = std::fmin(cores, readLimit(folder / "cpu.cfs_quota_us") /
                                 readLimit(folder / "cpu.cfs_period_us"));
  }
  return std::max(int(std::lround(cores)), 1);
}

uint64_t ftc::getMemoryBytes() {
  auto bytes = double(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const fs::path &folder : findCgroupFolders())
    bytes = std::min({bytes, readLimit(folder / "memory.max"),
                      readLimit(folder / "memory.limit_in_bytes")});
  return uint64_t(bytes);
}

/// The number after `name` in a file of names and numbers, or else 0.
static double readStatistic(const fs::path &path, std::string_view name) {
  std::ifstream file(path);
  double value = 0;
  for (std::string word; file >> word;)
    if (word == name && file >> value)
      break;
  return value;
}

uint64_t ftc::getPeakResidentBytes() {
  // getrusage would count the compiler, which `ftc run` replaces in place.
  return uint64_t(1024 * readStatistic("/proc/self/status", "VmHWM:"));
}

uint64_t ftc::getSpareMemoryBytes() {
  double bytes = 1024 * readStatistic("/proc/meminfo", "MemAvailable:");
  for (const fs::path &folder : findCgroupFolders()) {
    // The files and statistics of cgroups version 2, then of version 1.
    for (auto [limit, usage, prefix] :
         {std::array{"memory.max", "memory.current", ""},
          std::array{"memory.limit_in_bytes", "memory.usage_in_bytes",
                     "total_"}}) {
      double spare = readLimit(folder / limit) - readLimit(folder / usage);
      for (const char *cache : {"active_file", "inactive_file"})
        spare +=
            readStatistic(folder / "memory.stat", prefix + std::string(cache));
      // With neither file that is NaN, which `fmin` passes over.
      bytes = std::fmin(bytes, spare);
    }
  }
  return uint64_t(std::max(bytes, 0.0));
}
