//===- Mirror.h - The host's copy of some small variables -----------------===//

#ifndef FTC_RUNTIME_CORE_CUDA_MIRROR_H
#define FTC_RUNTIME_CORE_CUDA_MIRROR_H

#include "runtime/core/plan/Plan.h"

#include <span>

namespace ftc::cuda {

/// Every buffer starts at a multiple of this, so none hides in a smaller gap.
constexpr size_t arenaAlignment = 256;

/// Holds some variables as the arena does, so that neighbours
/// cross the bus in one copy.
class Mirror {
public:
  Mirror(const Plan &plan, bool (*isHeld)(const Variable &));

  /// Variables with nothing between them in the arena.
  struct Stretch {
    size_t offset;
    std::vector<std::byte> bytes;
    /// The part that `write` has handed out since it was last cleared.
    size_t firstChanged = SIZE_MAX, endChanged = 0;
  };

  std::span<const std::byte> read(const Variable &variable) const;
  std::span<std::byte> write(const Variable &variable);

  std::vector<Stretch> stretches;

private:
  size_t findStretch(const Variable &variable) const;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_MIRROR_H
