//===- Probe.cpp - What GPU this machine has ------------------------------===//

#include "runtime/core/cuda/Probe.h"

#include "CudaToolkit.h"

using namespace ftc;

#if FTC_HAS_CUDA
#include "runtime/core/cuda/Driver.h"
#include "support/Error.h"
#include "support/Units.h"

cuda::GpuInfo cuda::describeGpu(int ordinal) {
  const Driver &driver = Driver::get();
  int count = 0;
  driver.cuDeviceGetCount(&count);
  if (ordinal >= count)
    refuse("there is no cuda:{}: the NVIDIA driver finds {}, numbered from 0; "
           "check --device and CUDA_VISIBLE_DEVICES",
           ordinal, formatCount(count, "GPU"));

  CUdevice device = 0;
  std::array<char, 256> name{};
  int major = 0, minor = 0;
  size_t bytes = 0;
  driver.cuDeviceGet(&device, ordinal);
  driver.cuDeviceGetName(name.data(), name.size() - 1, device);
  driver.cuDeviceGetAttribute(
      &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  driver.cuDeviceGetAttribute(
      &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  driver.cuDeviceTotalMem(&bytes, device);
  return {name.data(), major * 10 + minor, bytes, driver.version};
}

std::optional<cuda::GpuInfo> cuda::probeGpu(int ordinal) noexcept {
  try {
    return describeGpu(ordinal);
  } catch (const std::exception &) {
    return std::nullopt;
  }
}
#else
std::optional<cuda::GpuInfo> cuda::probeGpu(int) noexcept {
  return std::nullopt;
}
#endif
