//===- Backend.cpp - How a trainer gets its one kind of device ------------===//

#include "runtime/core/device/Backend.h"

#include "runtime/core/device/OffloadingDevice.h"
#include "runtime/core/device/ShardedDevice.h"
#include "runtime/core/distributed/Ranks.h"
#include "support/Error.h"
#include "support/Machine.h"

#include <charconv>

using namespace ftc;

int DeviceRequest::countThreads() const {
  int sharers = std::getenv("OMP_NUM_THREADS") ? 1 : Ranks::get().sharers;
  return threads.value_or(std::max(getDefaultThreadCount() / sharers, 1));
}

std::unique_ptr<Device> ftc::openDevice(const FtcProgram &program,
                                        const Backend &backend,
                                        const Plan &plan,
                                        const DeviceRequest &request) {
  std::unique_ptr<Device> device = backend.createDevice(plan, request);
  if (plan.hostArenaBytes > 0)
    device = offloadFromDevice(std::move(device), program.kernels,
                               request.countThreads());
  return plan.ranks > 1 ? shardDevice(std::move(device)) : std::move(device);
}

DeviceName DeviceName::parse(std::string_view text) {
  if (text == "cpu" || text == "cuda")
    return {std::string(text)};
  if (std::string_view prefix = "cuda:"; text.starts_with(prefix)) {
    int ordinal = -1;
    const char *end = text.data() + text.size();
    if (std::from_chars(text.data() + prefix.size(), end, ordinal).ptr == end &&
        ordinal >= 0)
      return {"cuda", ordinal};
  }
  refuse("--device {}: expected cpu, cuda, or a numbered GPU such as cuda:1",
         text);
}
