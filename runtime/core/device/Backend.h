//===- Backend.h - How a trainer gets its one kind of device --------------===//

#ifndef FTC_RUNTIME_CORE_DEVICE_BACKEND_H
#define FTC_RUNTIME_CORE_DEVICE_BACKEND_H

#include "runtime/core/device/Device.h"
#include "runtime/core/plan/ftc_abi.h"

#include <memory>

namespace ftc {

/// What the command line and the recipe ask of a device.
struct DeviceRequest {
  std::optional<int> threads;
  /// The N of `cuda:N`.
  int ordinal = 0;
  bool deterministic = true;

  /// `threads`, or else this rank's share of the cores.
  int countThreads() const;
};

/// Each target has its own `main`, so a trainer links only its own back end.
struct Backend {
  std::string_view target;
  std::function<std::unique_ptr<Device>(const Plan &, const DeviceRequest &)>
      createDevice;
};

/// The back end's device, with the plan's offloading and sharding around it.
std::unique_ptr<Device> openDevice(const FtcProgram &program,
                                   const Backend &backend, const Plan &plan,
                                   const DeviceRequest &request);

/// The value of `--device`: `cpu`, `cuda` or `cuda:N`.
struct DeviceName {
  /// Refuses any other text.
  static DeviceName parse(std::string_view text);

  std::string target;
  int ordinal = 0;
};

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DEVICE_BACKEND_H
