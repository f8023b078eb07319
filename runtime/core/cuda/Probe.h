//===- Probe.h - What GPU this machine has --------------------------------===//

#ifndef FTC_RUNTIME_CORE_CUDA_PROBE_H
#define FTC_RUNTIME_CORE_CUDA_PROBE_H

#include <cstdint>
#include <optional>
#include <string>

namespace ftc::cuda {

/// What a plan leaves for NCCL, whose users report 0.7 to 1.6 GB on each GPU.
constexpr int64_t ncclBufferBytes = 1536 << 20;

struct GpuInfo {
  std::string name;
  /// 86 for compute capability 8.6.
  int arch;
  uint64_t memoryBytes;
  /// The newest CUDA that the driver runs: 13000 for 13.0.
  int driverVersion;
};

/// Refuses an ordinal that names no GPU. Only a build with CUDA has it.
GpuInfo describeGpu(int ordinal);

/// Empty if there is no such GPU, no driver, or no CUDA in this build.
std::optional<GpuInfo> probeGpu(int ordinal = 0) noexcept;

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_PROBE_H
