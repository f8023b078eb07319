//===- Memory.cpp - Device memory, pinned memory and copies ---------------===//
//
// A device address lies in pages that can't be read, so the host crashes if it
// tries. The contents live elsewhere, and `reach` finds them.
//
//===----------------------------------------------------------------------===//

#include "test/cuda/doubles/Driver.h"

#include <cstring>
#include <map>
#include <sys/mman.h>
#include <vector>

using namespace doubles;

namespace {
struct Allocation {
  char *contents;
  size_t bytes;
  /// For pinned memory: the copies that are queued from it and to it.
  int uploads, downloads;
};

/// By first address.
using Allocations = std::map<CUdeviceptr, Allocation>;
} // namespace

/// All that cuMemAlloc promises, and so all that it gives here.
constexpr size_t allocationAlignment = 256;

static Allocations deviceMemory, pinnedMemory;
static size_t usedBytes;

static CUdeviceptr toAddress(const void *pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

static char *mapPages(size_t bytes, int protection) {
  void *pages = mmap(nullptr, bytes, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    fault("the host can't map %zu bytes", bytes);
  return static_cast<char *>(pages);
}

static Allocation allocatePoison(size_t bytes) {
  char *contents = mapPages(bytes, PROT_READ | PROT_WRITE);
  if (skipsArithmetic())
    return {contents, bytes};
  madvise(contents, bytes, MADV_HUGEPAGE);
  std::memset(contents, isDriverIdle() ? 0 : simt::poisonByte, bytes);
  return {contents, bytes};
}

/// The allocation that holds `address` or ends at it, or null.
static Allocations::value_type *findAllocation(Allocations &allocations,
                                               CUdeviceptr address) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return nullptr;
  auto &found = *std::prev(after);
  return address - found.first <= found.second.bytes ? &found : nullptr;
}

static CUresult release(Allocations &allocations, CUdeviceptr address,
                        const char *caller) {
  synchronize(caller);
  auto node = allocations.extract(address);
  if (!node)
    fault("%s of %#llx, which it didn't allocate", caller, address);
  munmap(node.mapped().contents, node.mapped().bytes);
  return CUDA_SUCCESS;
}

size_t doubles::countBytesLeft(CUdeviceptr address, const char *what) {
  auto *found = findAllocation(deviceMemory, address);
  if (!found)
    fault("%s: %#llx is not device memory", what, address);
  return found->first + found->second.bytes - address;
}

char *doubles::reach(CUdeviceptr address, size_t bytes, const char *what) {
  if (size_t left = countBytesLeft(address, what); bytes > left)
    fault("%s: overrun of an allocation by %zu bytes", what, bytes - left);
  auto &[first, allocation] = *findAllocation(deviceMemory, address);
  return allocation.contents + (address - first);
}

/// Null for pageable memory.
static Allocation *findPinned(const void *host, size_t bytes,
                              const char *caller) {
  if (findAllocation(deviceMemory, toAddress(host)))
    fault("%s: %p is not host memory", caller, host);
  auto *found = findAllocation(pinnedMemory, toAddress(host));
  if (!found || toAddress(host) == found->first + found->second.bytes)
    return nullptr;
  if (toAddress(host) + bytes > found->first + found->second.bytes)
    fault("%s: overrun of pinned memory", caller);
  return &found->second;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  Call call;
  *total = getTotalMemory();
  *free = *total - usedBytes;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  Call call;
  synchronize(call.name);
  if (!bytes)
    return CUDA_ERROR_INVALID_VALUE;
  if (bytes > getTotalMemory() - usedBytes)
    return CUDA_ERROR_OUT_OF_MEMORY;
  usedBytes += bytes;
  // Never unmapped, so that a stale address stays invalid.
  char *pages = mapPages(bytes + 2 * allocationAlignment, PROT_NONE);
  *address = toAddress(pages + allocationAlignment);
  deviceMemory[*address] = allocatePoison(bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  Call call;
  usedBytes -= countBytesLeft(address, call.name);
  return release(deviceMemory, address, call.name);
}

CUresult cuMemHostAlloc(void **host, size_t bytes, unsigned) {
  Call call;
  synchronize(call.name);
  if (!bytes)
    return CUDA_ERROR_INVALID_VALUE;
  Allocation allocation = allocatePoison(bytes);
  pinnedMemory[toAddress(allocation.contents)] = allocation;
  *host = allocation.contents;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *host) {
  Call call;
  return release(pinnedMemory, toAddress(host), call.name);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream stream) {
  Call call;
  const char *name = call.name;
  Allocation *pinned = findPinned(from, bytes, name);
  if (!pinned) {
    waitFor(stream, name);
    std::memcpy(reach(to, bytes, name), from, bytes);
    return CUDA_SUCCESS;
  }
  if (isCapturing(stream))
    fault("the double lacks captured uploads");

  // Only the stream itself may change the source before the copy is done.
  std::vector<char> expected;
  if (!pinned->downloads)
    expected.assign(static_cast<const char *>(from),
                    static_cast<const char *>(from) + bytes);
  ++pinned->uploads;
  enqueue(stream, "upload", [=, expected = std::move(expected)] {
    if (!expected.empty() && std::memcmp(expected.data(), from, bytes) != 0)
      fault("pinned memory was reused before its upload was done");
    std::memcpy(reach(to, bytes, name), from, bytes);
    --pinned->uploads;
  });
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  Call call;
  const char *name = call.name;
  Allocation *pinned = findPinned(to, bytes, name);
  if (!pinned) {
    waitFor(stream, name);
    std::memcpy(to, reach(from, bytes, name), bytes);
    return CUDA_SUCCESS;
  }
  if (isCapturing(stream))
    fault("the double lacks captured downloads");

  // A read before the wait finds poison, rather than a plausible old value.
  if (!pinned->uploads)
    std::memset(to, simt::poisonByte, bytes);
  ++pinned->downloads;
  enqueue(stream, "download", [=] {
    std::memcpy(to, reach(from, bytes, name), bytes);
    --pinned->downloads;
  });
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  Call call;
  if (to < from + bytes && from < to + bytes)
    fault("%s between ranges that overlap", call.name);
  enqueue(stream, "copy", [=, name = call.name] {
    std::memcpy(reach(to, bytes, name), reach(from, bytes, name), bytes);
  });
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes,
                         CUstream stream) {
  Call call;
  enqueue(stream, "fill", [=, name = call.name] {
    char *start = reach(to, bytes, name);
    // Dropped pages read as zeros, so a large arena needs no room on the host.
    constexpr size_t pageBytes = 4096;
    size_t dropped =
        skipsArithmetic() && value == 0 && toAddress(start) % pageBytes == 0
            ? bytes / pageBytes * pageBytes
            : 0;
    madvise(start, dropped, MADV_DONTNEED);
    std::memset(start + dropped, value, bytes - dropped);
  });
  return CUDA_SUCCESS;
}
