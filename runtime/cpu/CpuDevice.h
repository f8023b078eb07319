//===- CpuDevice.h - The device that is this process ----------------------===//

#ifndef FTC_RUNTIME_CPU_CPUDEVICE_H
#define FTC_RUNTIME_CPU_CPUDEVICE_H

#include "runtime/abi/ftc_abi.h"
#include "runtime/device/Device.h"

#include <memory>

namespace ftc {

/// Refuses a plan that needs instructions or memory that this machine lacks.
std::unique_ptr<Device> createCpuDevice(const Plan &plan,
                                        const FtcKernel *kernels, int threads);

} // namespace ftc

#endif // FTC_RUNTIME_CPU_CPUDEVICE_H
