//===- Isolation.cpp - Launches on tensors that are allocated apart -------===//

#include "runtime/core/cuda/Isolation.h"

#include "support/Environment.h"

using namespace ftc;
using namespace ftc::cuda;

bool cuda::isolatesTensors() {
  static const bool isOn = isSwitchedOn("FTC_ISOLATE_TENSORS");
  return isOn;
}

namespace {
struct Tensor {
  /// The launch's own field, which is pointed at the copy.
  size_t *offset;
  size_t bytes;
};

struct Operands {
  size_t kernel;
  std::vector<Tensor> tensors;
};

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

/// No tensors, for a launch that is not a kernel's.
static Operands findOperands(const Plan &plan, Launch &any,
                             const Counts &padded) {
  Operands operands{};
  if (auto *call = std::get_if<KernelLaunch>(&any)) {
    operands.kernel = call->kernel;
    // The last chunk of a tensor may be shorter than its kernel allows.
    for (size_t i = 0; size_t &offset : call->buffers)
      operands.tensors.push_back(
          {&offset, std::min(plan.kernels[call->kernel].bufferBytes.at(i++),
                             plan.arenaBytes - offset)});
  } else if (auto *p = std::get_if<ProductLaunch>(&any)) {
    auto [a, b, c] = p->countSpans(padded);
    operands = {p->fallback,
                {{&p->a, a * getByteWidth(p->input)},
                 {&p->b, b * getByteWidth(p->input)},
                 {&p->c, c * getByteWidth(p->output)}}};
    if (p->groupEnds)
      operands.tensors.push_back(
          {&*p->groupEnds, p->batch.limit * sizeof(int32_t)});
  } else if (auto *convolution = std::get_if<ConvolutionLaunch>(&any)) {
    using enum ConvolutionShape::Part;
    const ConvolutionShape &shape = convolution->shape;
    int64_t examples = convolution->examples.resolve(padded);
    operands.kernel = convolution->fallback;
    for (auto part : {Input, Filter, Output})
      operands.tensors.push_back(
          {&convolution->buffers[part],
           shape.countElements(part, examples) * getByteWidth(shape.dtype)});
  }
  return operands;
}

static std::vector<Island> findIslands(std::vector<Tensor> tensors) {
  std::ranges::sort(tensors, {}, [](Tensor tensor) { return *tensor.offset; });
  std::vector<Island> islands;
  for (auto [offset, bytes] : tensors) {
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
