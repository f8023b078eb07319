//===- Machine.cpp - What this machine offers a process -------------------===//

#include "runtime/cpu/Machine.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cpuid.h>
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

namespace {
enum CpuidRegister { Eax, Ebx, Ecx, Edx };

struct CpuFeature {
  std::string_view name;
  unsigned leaf, subleaf;
  CpuidRegister where;
  unsigned bit;
  /// The registers that the operating system must save, as bits of XCR0.
  unsigned state = 0;
};
} // namespace

constexpr unsigned ymmState = 0x06, zmmState = 0xe6;

/// The extensions that LLVM uses without being asked by an intrinsic.
constexpr CpuFeature cpuFeatures[] = {
    {"sse3", 1, 0, Ecx, 0},
    {"ssse3", 1, 0, Ecx, 9},
    {"sse4.1", 1, 0, Ecx, 19},
    {"sse4.2", 1, 0, Ecx, 20},
    {"movbe", 1, 0, Ecx, 22},
    {"popcnt", 1, 0, Ecx, 23},
    {"fma", 1, 0, Ecx, 12, ymmState},
    {"avx", 1, 0, Ecx, 28, ymmState},
    {"f16c", 1, 0, Ecx, 29, ymmState},
    {"bmi", 7, 0, Ebx, 3},
    {"bmi2", 7, 0, Ebx, 8},
    {"gfni", 7, 0, Ecx, 8},
    {"avx2", 7, 0, Ebx, 5, ymmState},
    {"avxvnni", 7, 1, Eax, 4, ymmState},
    {"avx512f", 7, 0, Ebx, 16, zmmState},
    {"avx512dq", 7, 0, Ebx, 17, zmmState},
    {"avx512ifma", 7, 0, Ebx, 21, zmmState},
    {"avx512cd", 7, 0, Ebx, 28, zmmState},
    {"avx512bw", 7, 0, Ebx, 30, zmmState},
    {"avx512vl", 7, 0, Ebx, 31, zmmState},
    {"avx512vbmi", 7, 0, Ecx, 1, zmmState},
    {"avx512vbmi2", 7, 0, Ecx, 6, zmmState},
    {"avx512vnni", 7, 0, Ecx, 11, zmmState},
    {"avx512bitalg", 7, 0, Ecx, 12, zmmState},
    {"avx512vpopcntdq", 7, 0, Ecx, 14, zmmState},
    {"avx512fp16", 7, 0, Edx, 23, zmmState},
    {"avx512bf16", 7, 1, Eax, 5, zmmState},
    {"lzcnt", 0x80000001, 0, Ecx, 5},
    {"sse4a", 0x80000001, 0, Ecx, 6},
};

static bool hasCpuidBit(const CpuFeature &feature) {
  std::array<unsigned, 4> r{};
  __get_cpuid_count(feature.leaf, feature.subleaf, &r[Eax], &r[Ebx], &r[Ecx],
                    &r[Edx]);
  return r[feature.where] >> feature.bit & 1;
}

static unsigned getSavedState() {
  unsigned low = 0, high = 0;
  if (hasCpuidBit({"osxsave", 1, 0, Ecx, 27}))
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

static bool lacksFeature(const std::string &name) {
  if (const char *hidden = std::getenv("FTC_HIDE_CPU_FEATURES"))
    if (std::format(",{},", hidden).find("," + name + ",") != std::string::npos)
      return true;
  const auto *feature = std::ranges::find(cpuFeatures, name, &CpuFeature::name);
  return feature != std::end(cpuFeatures) &&
         (!hasCpuidBit(*feature) || (feature->state & ~getSavedState()));
}

std::vector<std::string>
ftc::findMissingFeatures(const std::vector<std::string> &features) {
  std::vector<std::string> missing;
  std::ranges::copy_if(features, std::back_inserter(missing), lacksFeature);
  return missing;
}
