//===- DeviceWrapper.h - A device that adds to another --------------------===//

#ifndef FTC_RUNTIME_CORE_DEVICE_DEVICEWRAPPER_H
#define FTC_RUNTIME_CORE_DEVICE_DEVICEWRAPPER_H

#include "runtime/core/device/Device.h"

#include <memory>

namespace ftc {

/// Leaves everything to the device within, unless a subclass does otherwise.
class DeviceWrapper : public Device {
public:
  explicit DeviceWrapper(std::unique_ptr<Device> device)
      : Device(device->plan), inner(std::move(device)) {}

  Device &unwrap() override { return inner->unwrap(); }
  bool hasOwnMemory() const override { return inner->hasOwnMemory(); }
  std::string describe() const override { return inner->describe(); }
  std::string describeKernels() const override {
    return inner->describeKernels();
  }
  Json getAccount() const override { return inner->getAccount(); }
  void zero(const Variable &variable) override { inner->zero(variable); }
  std::vector<double> runTimed(std::span<const Launch> launches,
                               const Counts &counts) override {
    return inner->runTimed(launches, counts);
  }

protected:
  const std::unique_ptr<Device> inner;
};

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DEVICE_DEVICEWRAPPER_H
