//===- Isolation.cpp - Launches on tensors that are allocated apart -------===//

#include "runtime/cuda/Isolation.h"

#include "runtime/cuda/Operands.h"
#include "support/Environment.h"

using namespace ftc;
using namespace ftc::cuda;

bool cuda::isolatesTensors() {
  static const bool isOn = isSwitchedOn("FTC_ISOLATE_TENSORS");
  return isOn;
}

namespace {
/// A stretch of the arena that some tensors fill, and its copy.
struct Island {
  /// A copy is misaligned as the original is, up to the widest access.
  size_t getLead() const { return begin % 16; }
  CUdeviceptr getCopy() const { return memory + getLead(); }

  size_t begin, end;
  std::vector<size_t *> offsets;
  DeviceMemory memory;
};
} // namespace

static std::vector<Island> findIslands(std::vector<Operand> tensors) {
  std::ranges::sort(tensors, {}, [](Operand tensor) { return *tensor.offset; });
  std::vector<Island> islands;
  for (auto [offset, bytes, isWritten] : tensors) {
    if (islands.empty() || *offset >= islands.back().end)
      islands.push_back({*offset, *offset});
    islands.back().end = std::max(islands.back().end, *offset + bytes);
    islands.back().offsets.push_back(offset);
  }
  return islands;
}

void cuda::runIsolated(const Gpu &gpu, const Plan &plan, CUdeviceptr arena,
                       Launch launch, const Counts &padded,
                       const std::function<void(const Launch &)> &enqueue) {
  Operands operands = findOperands(plan, launch, padded);
  std::vector<Island> islands = findIslands(operands.tensors);
  auto copy = [&](CUdeviceptr to, CUdeviceptr from, const Island &island) {
    if (island.end > island.begin)
      gpu.driver.cuMemcpyDtoDAsync(to, from, island.end - island.begin,
                                   gpu.stream);
  };
  for (Island &island : islands) {
    // No allocation may be empty.
    gpu.driver.cuMemAlloc(
        island.memory.receive(),
        std::max<size_t>(island.getLead() + island.end - island.begin, 1));
    copy(island.getCopy(), arena + island.begin, island);
    // An offset wraps around if the copy lies below the arena.
    for (size_t *offset : island.offsets)
      *offset += island.getCopy() - (arena + island.begin);
  }
  enqueue(launch);
  for (const Island &island : islands)
    copy(arena + island.begin, island.getCopy(), island);
  // The copies must outlive the work, and a fault gets its kernel's name.
  if (!islands.empty())
    check(gpu.driver.cuStreamSynchronize.unchecked(gpu.stream),
          plan.kernels[operands.kernel].symbol);
}
