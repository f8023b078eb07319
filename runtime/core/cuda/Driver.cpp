//===- Driver.cpp - The CUDA driver, loaded at run time -------------------===//

#include "runtime/core/cuda/Driver.h"

#include "support/Error.h"

using namespace ftc;
using namespace ftc::cuda;

constexpr int oldestDriver = 12000;

/// It belongs to the kernel's module, so only the loader may choose it.
static const SharedLibrary &getDriverLibrary() {
  static const SharedLibrary library("libcuda.so.1");
  return library;
}

static std::string describeResult(CUresult result) {
  auto ask = [&](const char *symbol) {
    const char *text = nullptr;
    getDriverLibrary().get<decltype(cuGetErrorName)>(symbol)(result, &text);
    return text ? std::string(text) : fmt::format("error {}", int(result));
  };
  return fmt::format("{} ({})", ask("cuGetErrorString"), ask("cuGetErrorName"));
}

void cuda::check(CUresult result, std::string_view what) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    fail("CUDA ran out of memory in {}; stop other programs that use the GPU, "
         "or recompile with a lower train.memory",
         what);
  if (result != CUDA_SUCCESS)
    fail("CUDA failed in {}: {}", what, describeResult(result));
}

std::string cuda::formatCudaVersion(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

static Driver startDriver() {
  const SharedLibrary &library = getDriverLibrary();
  if (!library)
    refuse("this trainer was compiled for CUDA, and there is no NVIDIA driver "
           "here ({}); install one, or recompile with --target cpu",
           library.getProblem());

  CUresult started = library.get<decltype(cuInit)>("cuInit")(0);
  if (started == CUDA_ERROR_NO_DEVICE) {
    const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
    refuse("the NVIDIA driver finds no GPU{}; check nvidia-smi, or recompile "
           "with --target cpu",
           visible ? fmt::format(" with CUDA_VISIBLE_DEVICES='{}'", visible)
                   : "");
  }
  if (started == CUDA_ERROR_STUB_LIBRARY)
    refuse("{} is a toolkit's stub, not a driver; take its folder off "
           "LD_LIBRARY_PATH",
           library.getPath().string());
  if (started != CUDA_SUCCESS)
    refuse("the NVIDIA driver didn't start: {}; check nvidia-smi",
           describeResult(started));

  int version = 0;
  DriverCall<decltype(cuDriverGetVersion)>(library,
                                           "cuDriverGetVersion")(&version);
  if (version < oldestDriver)
    refuse("the NVIDIA driver is too old: it runs CUDA {}, and ftc needs {}; "
           "update it",
           formatCudaVersion(version), formatCudaVersion(oldestDriver));
  return {library, version};
}

const Driver &Driver::get() {
  static const Driver driver = startDriver();
  return driver;
}
