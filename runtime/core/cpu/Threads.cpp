//===- Threads.cpp - The one thread pool ----------------------------------===//

#include "runtime/core/cpu/Threads.h"

#include <algorithm>
#include <atomic>
#include <pmmintrin.h>

// Clang's -fopenmp would target libomp, and so start a second pool.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void GOMP_parallel(void (*)(void *), void *, unsigned threads, unsigned flags);
int omp_get_num_threads();
int omp_get_thread_num();
void omp_set_dynamic(int);
void omp_set_num_threads(int);
}
// NOLINTEND(readability-identifier-naming)

using namespace ftc;

namespace {
struct WorkQueue {
  int64_t items;
  /// How many items a thread takes at once.
  int64_t stride;
  const void *work;
  Threads::Callback callback;
  alignas(64) std::atomic<int64_t> next = 0;
};
} // namespace

/// Arithmetic on denormals is up to a hundred times slower.
static unsigned flushDenormals() {
  unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  return mode;
}

static void drainQueue(void *argument) {
  auto &queue = *static_cast<WorkQueue *>(argument);
  unsigned mode = flushDenormals();
  int thread = omp_get_thread_num();
  for (int64_t item = 0; item < queue.items;) {
    item = queue.next.fetch_add(queue.stride, std::memory_order_relaxed);
    int64_t end = std::min(item + queue.stride, queue.items);
    for (; item < end; ++item)
      queue.callback(queue.work, item, thread);
  }
  _mm_setcsr(mode);
}

/// oneDNN's barriers wait for as many threads as it was told of, so a team must
/// always have that many, whatever OMP_DYNAMIC or OMP_THREAD_LIMIT say.
static int formTeam(int wanted) {
  omp_set_dynamic(0);
  int granted = 1;
  GOMP_parallel(
      [](void *size) {
        if (omp_get_thread_num() == 0)
          *static_cast<int *>(size) = omp_get_num_threads();
      },
      &granted, wanted, 0);
  return granted;
}

Threads::Threads(int wanted) : count(formTeam(wanted)) {
  // Keeps oneDNN on the calling thread when an item runs outside the pool.
  omp_set_num_threads(1);
}

Threads::Loan::Loan(const Threads &threads) : callersMode(_mm_getcsr()) {
  // The other threads run nothing but the pool's work, so they stay this way.
  GOMP_parallel([](void *) { flushDenormals(); }, nullptr, threads.count, 0);
  omp_set_num_threads(threads.count);
}

Threads::Loan::~Loan() {
  omp_set_num_threads(1);
  _mm_setcsr(callersMode);
}

void Threads::distribute(int64_t items, const void *work,
                         Callback callback) const {
  constexpr int64_t turnsPerThread = 64;
  int64_t stride = std::max<int64_t>(items / (count * turnsPerThread), 1);
  WorkQueue queue{items, stride, work, callback};
  if (items <= 1 || count == 1)
    return drainQueue(&queue);
  // Always the whole team: libgomp ends the threads that a team leaves out.
  GOMP_parallel(drainQueue, &queue, count, 0);
}
