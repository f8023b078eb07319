//===- Staging.cpp - Copies between host and GPU, through pinned memory ---===//

#include "runtime/core/cuda/Staging.h"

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

std::byte *Staging::reserve(size_t bytes) {
  assert(bytes <= slotBytes && "too much to send");
  if (usedBytes + bytes > slotBytes) {
    ++turns;
    usedBytes = 0;
    // This returns at once for an event that was never recorded.
    gpu.driver.cuEventSynchronize(getSlot().copied);
  }
  return getSlot().data() + std::exchange(usedBytes, usedBytes + bytes);
}

void Staging::copy(CUdeviceptr to, const std::byte *from, size_t bytes) {
  gpu.driver.cuMemcpyHtoDAsync(to, from, bytes, gpu.stream);
  gpu.driver.cuEventRecord(getSlot().copied, gpu.stream);
}

void Staging::send(std::span<const Parcel> parcels) {
  for (const auto &[to, bytes] : parcels) {
    std::byte *room = reserve(bytes.size());
    std::ranges::copy(bytes, room);
    copy(to, room, bytes.size());
  }
  // The next micro-batch takes the other buffer, so the host stays only one
  // ahead.
  if (!parcels.empty())
    usedBytes = slotBytes;
}

void Staging::upload(const DeviceArray &to, DType type, const void *values) {
  size_t width = getByteWidth(to.dtype), most = leastSlotBytes / width;
  for (size_t first = 0; first < to.count; first += most) {
    size_t count = std::min(most, to.count - first);
    std::byte *room = reserve(count * width);
    convertFloats(
        type, static_cast<const char *>(values) + first * getByteWidth(type),
        to.dtype, room, count);
    copy(to.address + first * width, room, count * width);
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
    ++turns;
    usedBytes = slotBytes;
    Slot &slot = getSlot();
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
