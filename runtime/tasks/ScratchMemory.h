//===- ScratchMemory.h - The room for reading large inputs ----------------===//

#ifndef FTC_RUNTIME_TASKS_SCRATCHMEMORY_H
#define FTC_RUNTIME_TASKS_SCRATCHMEMORY_H

#include "support/settings/Settings.h"

#include <condition_variable>
#include <functional>
#include <mutex>

namespace ftc {

/// What the memory budget leaves beside the plan. Workers take turns where
/// their inputs would not fit in it together.
class ScratchMemory {
public:
  /// `planned` is the plan's bytes, if they lie in the host's memory.
  ScratchMemory(const Settings &settings, std::optional<uint64_t> planned);

  class Lease {
  public:
    explicit Lease(ScratchMemory &memory) : memory(memory) {}
    Lease(const Lease &) = delete;
    ~Lease();

    /// Waits for room. If there never will be any, it fails with a message that
    /// starts with `describe()`, and advises `cure`.
    void take(uint64_t needed, const std::function<std::string()> &describe,
              std::string_view cure);

  private:
    ScratchMemory &memory;
    uint64_t bytes = 0;
  };

private:
  uint64_t capacity, taken = 0;
  bool isBoundByRecipe = false;
  std::mutex mutex;
  std::condition_variable freed;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_SCRATCHMEMORY_H
