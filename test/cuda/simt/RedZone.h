//===- RedZone.h - Memory that a kernel must not touch --------------------===//

#ifndef FTC_TEST_CUDA_SIMT_REDZONE_H
#define FTC_TEST_CUDA_SIMT_REDZONE_H

#include "test/cuda/simt/Kernel.h"

#include <algorithm>
#include <sanitizer/asan_interface.h>

// Null unless ASan's runtime is in the process.
#pragma weak __asan_poison_memory_region
#pragma weak __asan_unpoison_memory_region

namespace simt {

/// memset, but unseen by ASan, so it may cross the red zones of globals.
inline void poison(void *begin, size_t bytes) {
  asm volatile("rep stosb"
               : "+D"(begin), "+c"(bytes)
               : "a"(poisonByte)
               : "memory");
}

/// ASan reports any access to a zone. Without ASan, a read gives poison, and
/// `lift` finds a write.
struct RedZone {
  static constexpr size_t bytes = 2048;
  char *begin;

  void lay() const {
    poison(begin, bytes);
    if (__asan_poison_memory_region)
      __asan_poison_memory_region(begin, bytes);
  }

  /// Returns whether nothing was written.
  [[nodiscard]] bool lift() const {
    if (__asan_unpoison_memory_region)
      __asan_unpoison_memory_region(begin, bytes);
    return std::count(begin, begin + bytes, char(poisonByte)) == bytes;
  }
};

} // namespace simt

#endif // FTC_TEST_CUDA_SIMT_REDZONE_H
