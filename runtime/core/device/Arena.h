//===- Arena.h - The one allocation of a plan, in this process ------------===//

#ifndef FTC_RUNTIME_CORE_DEVICE_ARENA_H
#define FTC_RUNTIME_CORE_DEVICE_ARENA_H

#include "support/Error.h"
#include "support/Units.h"

#include <atomic>
#include <cstring>
#include <malloc.h>
#include <sys/mman.h>
#include <utility>

namespace ftc {

/// Zeroed memory, of which only the pages that get written become resident.
class Arena {
public:
  explicit Arena(size_t bytes)
      : size(std::max<size_t>(bytes, 1)),
        base(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (base == MAP_FAILED)
      fail("cannot allocate {}: {}", formatBytes(size), std::strerror(errno));
    madvise(base, size, MADV_HUGEPAGE);
  }
  Arena(const Arena &) = delete;
  ~Arena() { munmap(base, size); }

  char *at(size_t offset) const { return static_cast<char *>(base) + offset; }

  /// Makes a part resident. Other threads may be writing to it.
  void prefault(size_t offset, size_t bytes) const {
    for (size_t i = 0; i < bytes; i += page) {
      char zero = 0;
      std::atomic_ref(*at(offset + i)).compare_exchange_strong(zero, 0);
    }
  }

  /// Makes all of it resident, so that a lack of memory shows at the first step
  /// and not at the one with the longest examples.
  void commit(const auto &threads) {
    if (std::exchange(isCommitted, true))
      return;
    // What loading the tokenizer and the data has freed is no part of the plan.
    malloc_trim(0);
    threads.forEach(int64_t((size + page - 1) / page),
                    [&](int64_t item, int) { prefault(item * page, 1); });
  }

private:
  static constexpr size_t page = 4096;

  size_t size;
  void *base;
  bool isCommitted = false;
};

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DEVICE_ARENA_H
