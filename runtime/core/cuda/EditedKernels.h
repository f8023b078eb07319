//===- EditedKernels.h - Kernels that a trainer compiles itself -----------===//

#ifndef FTC_RUNTIME_CORE_CUDA_EDITEDKERNELS_H
#define FTC_RUNTIME_CORE_CUDA_EDITEDKERNELS_H

#include "runtime/core/cuda/Probe.h"
#include "runtime/core/plan/Plan.h"

namespace ftc::cuda {

/// A user's edit of the text that `--dump-ir` wrote for the plan.
class EditedKernels {
public:
  /// Refuses a file that is missing, or that was written for another plan.
  EditedKernels(const std::filesystem::path &path, const Plan &plan);

  /// Gives a cubin, or refuses in NVRTC's words.
  std::string compile(const GpuInfo &gpu) const;

  /// Gives each kernel the launch that the comment above it states. Refuses a
  /// text that lacks a kernel or its comment.
  void readLaunches(std::vector<KernelInfo> &kernels) const;

  /// The file, and a few digits that change with each edit.
  std::string describe() const;

  /// Absolute, so that NVIDIA's tools find it from any folder.
  const std::string file;

private:
  std::string text;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_EDITEDKERNELS_H
