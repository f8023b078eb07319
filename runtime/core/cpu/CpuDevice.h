//===- CpuDevice.h - The device that is this process ----------------------===//

#ifndef FTC_RUNTIME_CORE_CPU_CPUDEVICE_H
#define FTC_RUNTIME_CORE_CPU_CPUDEVICE_H

#include "runtime/core/device/Device.h"
#include "runtime/core/plan/ftc_abi.h"

#include <memory>

namespace ftc {

/// Refuses a plan that needs instructions or memory that this machine lacks.
std::unique_ptr<Device> createCpuDevice(const Plan &plan,
                                        const FtcKernel *kernels, int threads);

} // namespace ftc

#endif // FTC_RUNTIME_CORE_CPU_CPUDEVICE_H
