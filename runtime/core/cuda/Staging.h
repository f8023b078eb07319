//===- Staging.h - Copies between host and GPU, through pinned memory -----===//

#ifndef FTC_RUNTIME_CORE_CUDA_STAGING_H
#define FTC_RUNTIME_CORE_CUDA_STAGING_H

#include "runtime/core/cuda/Gpu.h"
#include "support/DType.h"

#include <array>
#include <span>

namespace ftc::cuda {

/// Elements in device memory.
struct DeviceArray {
  CUdeviceptr address;
  DType dtype;
  size_t count;
};

/// Two buffers take turns, so the host fills or empties one while the GPU
/// copies the other.
class Staging {
public:
  /// One `send`, with the uploads since the last, may hold `mostBytes`.
  Staging(const Gpu &gpu, size_t mostBytes);

  struct Parcel {
    CUdeviceptr to;
    std::span<const std::byte> bytes;
  };

  /// Queues the copies. It waits only for the `send` before the last.
  void send(std::span<const Parcel> parcels);

  /// The same for any number of values, converted from `type`.
  void upload(const DeviceArray &to, DType type, const void *values);

  /// Waits for all earlier work on the stream.
  void download(const DeviceArray &from, DType type, void *values);

private:
  struct Slot {
    PinnedMemory memory;
    Event copied;

    std::byte *data() const {
      return static_cast<std::byte *>(static_cast<void *>(memory));
    }
  };

  /// Room in the current buffer, or else in the other once the GPU is done
  /// with that.
  std::byte *reserve(size_t bytes);
  /// Queues a copy from what `reserve` gave.
  void copy(CUdeviceptr to, const std::byte *from, size_t bytes);
  Slot &getSlot() { return slots[turns % slots.size()]; }

  const Gpu &gpu;
  size_t slotBytes;
  std::array<Slot, 2> slots;
  size_t turns = 0;
  /// Of the current buffer.
  size_t usedBytes = 0;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_STAGING_H
