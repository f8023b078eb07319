//===- Kernels.cpp - The generated kernels, loaded on a GPU ---------------===//

#include "runtime/cuda/Kernels.h"

#include "runtime/logging/Units.h"
#include "support/Error.h"

#include <set>

using namespace ftc;
using namespace ftc::cuda;

static std::string listArchitectures(const Plan &plan) {
  std::set<int> arches;
  for (const ImageInfo &image : plan.images)
    arches.insert(image.arch);
  std::string text;
  for (int arch : arches)
    text += std::format("{}sm_{}", text.empty() ? "" : ", ", arch);
  return text;
}

size_t cuda::chooseImage(const Plan &plan, const GpuInfo &gpu) {
  // A cubin runs on later chips of its own generation, and PTX on all of them.
  auto rank = [&](const ImageInfo &image) {
    bool runs = image.arch <= gpu.arch &&
                (image.isPtx || image.arch / 10 == gpu.arch / 10);
    return std::tuple(runs, !image.isPtx, image.arch);
  };
  auto best = std::ranges::max_element(plan.images, {}, rank);
  if (best == plan.images.end() || !std::get<0>(rank(*best)))
    refuse("this trainer was compiled for {}, and the GPU ({}) is sm_{}; "
           "recompile it with --arch sm_{}",
           listArchitectures(plan), gpu.name, gpu.arch, gpu.arch);

  // Any driver of a major version loads its cubins, but none reads newer PTX.
  int needed = best->isPtx ? plan.cudaVersion : plan.cudaVersion / 1000 * 1000;
  if (gpu.driverVersion < needed)
    refuse("the NVIDIA driver is too old: it runs CUDA {}, and this trainer "
           "needs {}; update the driver, or recompile with --arch sm_{} "
           "and the NVRTC of CUDA {}",
           formatCudaVersion(gpu.driverVersion), formatCudaVersion(needed),
           gpu.arch, gpu.driverVersion / 1000);
  return best - plan.images.begin();
}

Kernels::Kernels(const Gpu &gpu, const Plan &plan, const FtcImage *images)
    : gpu(gpu), plan(plan), image(chooseImage(plan, gpu.info)) {
  gpu.driver.cuModuleLoadData(module.receive(), images[image].data);
  for (const KernelInfo &kernel : plan.kernels)
    functions.push_back(load(kernel));
}

CUfunction Kernels::load(const KernelInfo &kernel) const {
  CUfunction function = nullptr;
  gpu.driver.cuModuleGetFunction(&function, module, kernel.symbol.c_str());
  if (kernel.sharedBytes == 0)
    return function;
  // Static and dynamic shared memory may pass 48 KiB together only by asking.
  CUresult result = gpu.driver.cuFuncSetAttribute.unchecked(
      function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
      int(kernel.sharedBytes));
  if (result == CUDA_ERROR_INVALID_VALUE)
    refuse("{}: the kernel {} needs {} of shared memory, which is more than "
           "the GPU ({}) has; use a newer GPU, or a 16-bit train.precision",
           kernel.location, kernel.name, formatBytes(kernel.sharedBytes),
           gpu.info.name);
  check(result, "cuFuncSetAttribute");
  return function;
}

void Kernels::launch(size_t kernel, std::span<void *> arguments) const {
  const KernelInfo &info = plan.kernels[kernel];
  check(gpu.driver.cuLaunchKernel.unchecked(
            functions[kernel], info.blocks, 1, 1, info.threads, 1, 1,
            info.sharedBytes, gpu.stream, arguments.data(), nullptr),
        info.symbol);
}

std::string Kernels::describe() const {
  const ImageInfo &info = plan.images[image];
  return std::format("{} generated for sm_{}{}", functions.size(), info.arch,
                     info.isPtx ? ", which the driver compiled from PTX" : "");
}
