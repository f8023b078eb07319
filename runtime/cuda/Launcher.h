//===- Launcher.h - Gives each launch to a library or a kernel ------------===//

#ifndef FTC_RUNTIME_CUDA_LAUNCHER_H
#define FTC_RUNTIME_CUDA_LAUNCHER_H

#include "runtime/cuda/Bucket.h"
#include "runtime/cuda/Kernels.h"
#include "runtime/cuda/Nccl.h"
#include "runtime/cuda/Products.h"
#include "runtime/cuda/Staging.h"
#include "runtime/cuda/cudnn/Attention.h"
#include "runtime/cuda/cudnn/Convolutions.h"

namespace ftc::cuda {

/// Owns what a launch touches: the kernels, the libraries and the memory.
class Launcher {
public:
  /// Refuses a GPU with too little memory. With `FTC_TWINS=1` in the
  /// environment, it loads no library.
  Launcher(const Gpu &gpu, const Plan &plan, const FtcImage *images,
           bool deterministic);

  CUdeviceptr getAddress(size_t offset) const { return arena + offset; }

  /// Chooses the bucket of a pass, and writes what its launches read from
  /// device memory. That has to be sent before them.
  Bucket describePass(const Counts &live, std::span<const int32_t> positions);
  Staging::Parcel getPassParcel() const {
    return {passMemory, std::as_bytes(std::span(passWords))};
  }

  void enqueue(const Launch &launch, const Bucket &bucket) {
    if (!enqueueLibrary(launch, bucket))
      enqueueGenerated(launch, bucket);
  }
  /// False, with nothing queued, if no library takes the launch.
  bool enqueueLibrary(const Launch &launch, const Bucket &bucket);
  void enqueueGenerated(const Launch &launch, const Bucket &bucket) const;

  /// Whether the twin does the work of a full pass.
  bool isLeftToTwin(const ProductLaunch &launch) {
    ProductProblem problem(launch, plan.bounds);
    return !problem.isEmpty() && !(products && products->accepts(problem));
  }
  bool isLeftToTwin(const ConvolutionLaunch &launch) {
    return !convolutions ||
           !convolutions->findPlan(launch.shape, launch.examples.limit);
  }

  bool usesCudnn(size_t kernel) const {
    return attention && plan.kernels[kernel].attention &&
           !attention->whyDeclined(kernel);
  }
  void declineCudnn(size_t kernel, const std::string &reason) {
    attention.value().decline(kernel, reason);
  }
  /// Fills it with NaN, to expose a library that reads before it writes.
  void spoilWorkspace() const;

  /// Lines for the start summary, on what runs where.
  std::string describe();

private:
  void allocate();
  std::string describeProducts();
  std::string describeConvolutions();
  std::string describeAttention() const;
  std::vector<CUdeviceptr> getBuffers(const KernelLaunch &launch) const;
  bool enqueueAttention(const KernelLaunch &launch, const Bucket &bucket);
  std::array<CUdeviceptr, 3> getBuffers(const ConvolutionLaunch &launch) const;
  bool enqueueConvolution(const ConvolutionLaunch &launch,
                          const Counts &padded);
  void launch(const KernelLaunch &launch, const Counts &padded) const;
  void launch(const ProductLaunch &launch, const Counts &padded) const;
  void launch(const ConvolutionLaunch &launch, const Counts &padded) const;
  void launch(const CopyLaunch &launch, const Counts &padded) const;

  void launch(const CollectiveLaunch &launch, const Counts &) const {
    nccl->enqueue(launch, arena);
  }

  const Gpu &gpu;
  const Plan &plan;
  Kernels kernels;
  /// Null for one rank.
  std::unique_ptr<Nccl> nccl;
  std::optional<Products> products;
  std::optional<CudnnAttention> attention;
  std::optional<CudnnConvolutions> convolutions;
  /// The live counts, and then cuDNN's tables.
  std::vector<int32_t> passWords;
  DeviceMemory arena, workspace, passMemory;
  bool notedRefusal = false;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CUDA_LAUNCHER_H
