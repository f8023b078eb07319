//===- Isolation.h - Launches on tensors that are allocated apart ---------===//
//
// compute-sanitizer knows only the bounds of allocations. In the arena, the
// overrun of a tensor is to it an access to the next one.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_RUNTIME_CORE_CUDA_ISOLATION_H
#define FTC_RUNTIME_CORE_CUDA_ISOLATION_H

#include "runtime/core/cuda/Gpu.h"
#include "runtime/core/plan/Plan.h"

#include <functional>

namespace ftc::cuda {

/// Whether `FTC_ISOLATE_TENSORS=1`. Such launches can't be captured.
bool isolatesTensors();

/// Copies each tensor of a generated kernel's launch to an allocation of its
/// own size, which those that overlap share. `enqueue` gets the same launch on
/// the copies. They are then copied back, and the host waits for all of it.
void runIsolated(const Gpu &gpu, const Plan &plan, CUdeviceptr arena,
                 Launch launch, const Counts &padded,
                 const std::function<void(const Launch &)> &enqueue);

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_ISOLATION_H
