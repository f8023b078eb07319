//===- CpuDevice.cpp - The device that is this process --------------------===//

#include "runtime/cpu/CpuDevice.h"

#include "runtime/cpu/Machine.h"
#include "runtime/cpu/Product.h"
#include "runtime/cpu/convolution/Convolver.h"
#include "runtime/device/Profile.h"
#include "runtime/logging/Units.h"
#include "support/Environment.h"
#include "support/Error.h"
#include "support/Suggest.h"

#include <cassert>
#include <cstring>
#include <malloc.h>
#include <sys/mman.h>
#include <utility>

using namespace ftc;

namespace {
/// Zeroed memory, of which only the pages that get written become resident.
class Arena {
public:
  explicit Arena(size_t bytes)
      : size(std::max<size_t>(bytes, 1)),
        base(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (base == MAP_FAILED)
      fail("cannot allocate {}: {}", formatBytes(size), std::strerror(errno));
    madvise(base, size, MADV_HUGEPAGE);
  }
  Arena(const Arena &) = delete;
  ~Arena() { munmap(base, size); }

  char *at(size_t offset) const { return static_cast<char *>(base) + offset; }

  /// Makes all of it resident, so that a lack of memory shows at the first step
  /// and not at the one with the longest examples.
  void commit(const Threads &threads) {
    constexpr size_t page = 4096;
    if (std::exchange(isCommitted, true))
      return;
    // What loading the tokenizer and the data has freed is no part of the plan.
    malloc_trim(0);
    threads.forEach(int64_t((size + page - 1) / page), [&](int64_t item, int) {
      volatile char *byte = at(item * page);
      *byte = *byte;
    });
  }

private:
  size_t size;
  void *base;
  bool isCommitted = false;
};

class CpuDevice final : public Device {
public:
  CpuDevice(const Plan &plan, const FtcKernel *kernels, int threadCount)
      : Device(plan), kernels(kernels), arena(plan.arenaBytes),
        threads(threadCount), multiplier(threads), convolver(threads) {
    if (isSwitchedOn("FTC_PROFILE"))
      profile.emplace(plan);
  }

  std::string describe() const override {
    return "cpu, " + formatCount(threads.size(), "thread");
  }

  void upload(const Variable &variable, size_t first, size_t count, DType type,
              const void *values) override {
    convertFloats(type, values, variable.dtype, locate(variable, first, count),
                  count);
  }

  void download(const Variable &variable, size_t first, size_t count,
                DType type, void *values) const override {
    convertFloats(variable.dtype, locate(variable, first, count), type, values,
                  count);
  }

  void zero(const Variable &variable) override {
    std::memset(arena.at(variable.offset), 0, variable.bytes());
  }

  void run(std::string_view function, const Counts &counts) override;

  std::string getProfile() const override {
    return profile ? profile->report() : "";
  }

private:
  char *locate(const Variable &variable, size_t first, size_t count) const {
    assert(first + count <= variable.elements() && "outside the variable");
    return arena.at(variable.offset + first * getByteWidth(variable.dtype));
  }

  void execute(const KernelLaunch &launch, const Counts &counts);
  void execute(const ProductLaunch &launch, const Counts &counts);
  void execute(const ConvolutionLaunch &launch, const Counts &counts);
  void execute(const CopyLaunch &launch, const Counts &counts);

  const FtcKernel *kernels;
  Arena arena;
  Threads threads;
  Multiplier multiplier;
  Convolver convolver;
  std::optional<Profile> profile;
  /// The arguments of the current kernel. Their memory is reused.
  std::vector<void *> buffers;
  std::vector<int64_t> extents;
};
} // namespace

void CpuDevice::execute(const KernelLaunch &launch, const Counts &counts) {
  buffers.clear();
  for (size_t offset : launch.buffers)
    buffers.push_back(arena.at(offset));
  extents.clear();
  for (const Extent &extent : launch.extents)
    extents.push_back(extent.resolve(counts));
  threads.forEach(plan.kernels[launch.kernel].items, [&](int64_t item, int) {
    kernels[launch.kernel](buffers.data(), extents.data(), item);
  });
}

void CpuDevice::execute(const ProductLaunch &launch, const Counts &counts) {
  multiplier.multiply({launch.m.resolve(counts), launch.n.resolve(counts),
                       launch.k.resolve(counts), arena.at(launch.a),
                       arena.at(launch.b), arena.at(launch.c), launch.lda,
                       launch.ldb, launch.ldc, launch.transposeA,
                       launch.transposeB, launch.accumulate, launch.input,
                       launch.output});
}

void CpuDevice::execute(const ConvolutionLaunch &launch, const Counts &counts) {
  auto [input, filter, output] = launch.buffers;
  convolver.convolve({launch.shape,
                      launch.examples.resolve(counts),
                      {arena.at(input), arena.at(filter), arena.at(output)}});
}

void CpuDevice::execute(const CopyLaunch &launch, const Counts &) {
  std::memmove(arena.at(launch.to), arena.at(launch.from), launch.bytes);
}

void CpuDevice::run(std::string_view function, const Counts &counts) {
  if (function == "accumulate")
    arena.commit(threads);
  for (const Launch &launch : plan.getFunction(function)) {
    Stopwatch watch;
    std::visit([&](const auto &kind) { execute(kind, counts); }, launch);
    if (profile)
      profile->add(launch, counts, watch.seconds());
  }
}

std::unique_ptr<Device>
ftc::createCpuDevice(const Plan &plan, const FtcKernel *kernels, int threads) {
  std::vector<std::string> missing = findMissingFeatures(plan.cpuFeatures);
  if (!missing.empty())
    refuse("this trainer needs instructions that this CPU lacks: {}; recompile "
           "it on this machine, or with an --arch that this CPU has",
           quotedList(missing));
  if (uint64_t memory = getMemoryBytes(); plan.arenaBytes > memory)
    refuse("this trainer needs {} of memory, and this machine allows {}; "
           "recompile it on this machine, or with a lower train.memory",
           formatBytes(plan.arenaBytes), formatBytes(memory));
  return std::make_unique<CpuDevice>(plan, kernels, threads);
}
