//===- OffloadingDevice.h - A GPU whose update is the host's --------------===//

#ifndef FTC_RUNTIME_CORE_DEVICE_OFFLOADINGDEVICE_H
#define FTC_RUNTIME_CORE_DEVICE_OFFLOADINGDEVICE_H

#include "runtime/core/device/Device.h"
#include "runtime/core/plan/ftc_abi.h"

#include <memory>

namespace ftc {

/// Keeps the variables that are on the host, and runs `NAME.host` before any
/// function NAME of the GPU. Refuses a host that lacks the memory.
std::unique_ptr<Device> offloadFromDevice(std::unique_ptr<Device> gpu,
                                          const FtcKernel *kernels,
                                          int threads);

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DEVICE_OFFLOADINGDEVICE_H
