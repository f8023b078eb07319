//===- ScratchMemory.cpp - The room for reading large inputs --------------===//

#include "runtime/tasks/ScratchMemory.h"

#include "runtime/core/distributed/Ranks.h"
#include "support/Error.h"
#include "support/Machine.h"
#include "support/Units.h"

#include <malloc.h>

using namespace ftc;

ScratchMemory::ScratchMemory(const Settings &settings,
                             std::optional<uint64_t> planned) {
  // A plan may fill its budget, and ordinary inputs must still be read.
  constexpr double leastBytes = 64 << 20;
  double machine = double(getMemoryBytes()) / Ranks::get().localCount;
  // Beside a GPU, the host also holds its libraries and a checkpoint.
  double budget = planned ? machine : machine / 2;
  if (planned && settings.hasValue("train.memory")) {
    auto [amount, isFraction] = settings.getMemory("train.memory");
    amount *= isFraction ? machine : 1;
    isBoundByRecipe = amount < budget;
    budget = std::min(budget, amount);
  }
  capacity =
      uint64_t(std::max(budget - double(planned.value_or(0)), leastBytes));
}

/// glibc would keep up to 64 MiB that a worker has freed for that worker alone,
/// and taking turns would then save little.
static void returnLargeBlocks() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

void ScratchMemory::Lease::take(uint64_t needed,
                                const std::function<std::string()> &describe,
                                std::string_view cure) {
  // This is no InputError, so data.on_error never makes a set depend on memory.
  if (needed > memory.capacity)
    fail("{} it takes {}, and {} leaves {} for reading it; {}{}", describe(),
         formatBytes(needed),
         memory.isBoundByRecipe ? "train.memory" : "this machine",
         formatBytes(memory.capacity), cure,
         memory.isBoundByRecipe ? ", or raise train.memory" : "");
  std::unique_lock lock(memory.mutex);
  if (needed > memory.capacity / 32)
    returnLargeBlocks();
  memory.freed.wait(lock,
                    [&] { return memory.taken + needed <= memory.capacity; });
  memory.taken += needed;
  bytes = needed;
}

ScratchMemory::Lease::~Lease() {
  std::scoped_lock lock(memory.mutex);
  memory.taken -= bytes;
  memory.freed.notify_all();
}
