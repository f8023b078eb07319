//===- Features.cpp - The instructions that this CPU has ------------------===//

#include "runtime/core/device/Features.h"

#include <algorithm>
#include <array>
#include <cpuid.h>
#include <fmt/format.h>

using namespace ftc;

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
    if (fmt::format(",{},", hidden).find("," + name + ",") != std::string::npos)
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
