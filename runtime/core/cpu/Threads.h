//===- Threads.h - The one thread pool ------------------------------------===//

#ifndef FTC_RUNTIME_CORE_CPU_THREADS_H
#define FTC_RUNTIME_CORE_CPU_THREADS_H

#include <cstdint>

namespace ftc {

/// Spreads work items over libgomp's threads. oneDNN sees that it is called
/// from that pool, and starts no threads of its own.
class Threads {
public:
  /// Has fewer threads if OpenMP allows no more.
  explicit Threads(int wanted);

  int size() const { return count; }

  /// Calls `work(item, thread)` for each item, with denormals flushed to zero.
  template <typename Work>
  void forEach(int64_t items, const Work &work) const {
    distribute(items, &work, [](const void *work, int64_t item, int thread) {
      (*static_cast<const Work *>(work))(item, thread);
    });
  }

  /// While one exists, oneDNN spreads its own work over the pool.
  class Loan {
  public:
    explicit Loan(const Threads &threads);
    Loan(const Loan &) = delete;
    ~Loan();

  private:
    unsigned callersMode;
  };

  using Callback = void (*)(const void *work, int64_t item, int thread);

private:
  void distribute(int64_t items, const void *work, Callback callback) const;

  int count;
};

} // namespace ftc

#endif // FTC_RUNTIME_CORE_CPU_THREADS_H
