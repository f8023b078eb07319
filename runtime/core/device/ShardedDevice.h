//===- ShardedDevice.h - All ranks' devices, seen as one ------------------===//

#ifndef FTC_RUNTIME_CORE_DEVICE_SHARDEDDEVICE_H
#define FTC_RUNTIME_CORE_DEVICE_SHARDEDDEVICE_H

#include "runtime/core/device/Device.h"

#include <memory>

namespace ftc {

/// Makes variables look whole, so that nothing else knows how they are split.
/// It also runs `combine` before `measure`, and `gather` once weights change.
std::unique_ptr<Device> shardDevice(std::unique_ptr<Device> own);

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DEVICE_SHARDEDDEVICE_H
