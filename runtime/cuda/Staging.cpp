//===- Staging.cpp - Copies between host and GPU, through pinned memory ---===//

#include "runtime/cuda/Staging.h"

#include <cassert>

using namespace ftc;
using namespace ftc::cuda;

/// Enough to hide the cost of starting a copy.
constexpr size_t leastSlotBytes = 4 << 20;

Staging::Staging(const Gpu &gpu, size_t mostBytes)
    : gpu(gpu), slotBytes(std::max(mostBytes, leastSlotBytes)) {
  for (Slot &slot : slots) {
    gpu.driver.cuMemHostAlloc(slot.memory.receive(), slotBytes, 0);
    slot.copied = gpu.createEvent(CU_EVENT_DISABLE_TIMING);
  }
}

Staging::Slot &Staging::takeSlot() {
  Slot &slot = slots[turns++ % slots.size()];
  // This returns at once for an event that was never recorded.
  gpu.driver.cuEventSynchronize(slot.copied);
  return slot;
}

void Staging::send(std::span<const Parcel> parcels) {
  if (parcels.empty())
    return;
  Slot &slot = takeSlot();
  std::byte *free = slot.data();
  for (const auto &[to, bytes] : parcels) {
    assert(free + bytes.size() <= slot.data() + slotBytes &&
           "too much to send");
    std::ranges::copy(bytes, free);
    gpu.driver.cuMemcpyHtoDAsync(to, free, bytes.size(), gpu.stream);
    free += bytes.size();
  }
  gpu.driver.cuEventRecord(slot.copied, gpu.stream);
}

void Staging::upload(const DeviceArray &to, DType type, const void *values) {
  size_t width = getByteWidth(to.dtype), most = slotBytes / width;
  for (size_t first = 0; first < to.count; first += most) {
    size_t count = std::min(most, to.count - first);
    Slot &slot = takeSlot();
    convertFloats(
        type, static_cast<const char *>(values) + first * getByteWidth(type),
        to.dtype, slot.data(), count);
    gpu.driver.cuMemcpyHtoDAsync(to.address + first * width, slot.data(),
                                 count * width, gpu.stream);
    gpu.driver.cuEventRecord(slot.copied, gpu.stream);
  }
}

void Staging::download(const DeviceArray &from, DType type, void *values) {
  size_t width = getByteWidth(from.dtype), most = slotBytes / width;
  auto countFrom = [&](size_t first) {
    return std::min(most, from.count - first);
  };
  // The stream's order keeps this copy behind any earlier use of the buffer.
  auto request = [&](size_t first) -> Slot * {
    if (first >= from.count)
      return nullptr;
    Slot &slot = slots[turns++ % slots.size()];
    gpu.driver.cuMemcpyDtoHAsync(slot.data(), from.address + first * width,
                                 countFrom(first) * width, gpu.stream);
    gpu.driver.cuEventRecord(slot.copied, gpu.stream);
    return &slot;
  };
  Slot *next = request(0);
  for (size_t first = 0; next; first += most) {
    Slot *current = std::exchange(next, request(first + most));
    gpu.driver.cuEventSynchronize(current->copied);
    convertFloats(from.dtype, current->data(), type,
                  static_cast<char *>(values) + first * getByteWidth(type),
                  countFrom(first));
  }
}
