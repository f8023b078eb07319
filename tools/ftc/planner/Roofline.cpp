//===- Roofline.cpp - The least time that a step could take ---------------===//

#include "tools/ftc/planner/Roofline.h"

namespace ftc {

namespace {
struct PeakRates {
  const char *gpu;
  /// The first is for dense 16-bit products that are summed in f32.
  double halfFlops, floatFlops, bytes;
};
} // namespace

/// Per second, as NVIDIA states them.
constexpr std::array<PeakRates, 3> peaks{{
    {"RTX 4090", 165.2e12, 82.6e12, 1008e9},
    {"A100 80GB", 312e12, 19.5e12, 2039e9},
    {"H100 SXM", 989e12, 67e12, 3350e9},
}};

Json estimateRoofline(const StepWork &work, bool is16Bit) {
  Json seconds;
  for (const PeakRates &peak : peaks) {
    // Fused kernels wait for memory, and don't overlap the libraries' calls.
    double arithmetic =
        work.flops / (is16Bit ? peak.halfFlops : peak.floatFlops);
    seconds[peak.gpu] = std::max(arithmetic, work.libraryBytes / peak.bytes) +
                        work.kernelBytes / peak.bytes;
  }
  return seconds;
}

} // namespace ftc
