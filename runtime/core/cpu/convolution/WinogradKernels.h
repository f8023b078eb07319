//===- WinogradKernels.h - The inner loops, for each CPU ------------------===//

#ifndef FTC_RUNTIME_CORE_CPU_CONVOLUTION_WINOGRADKERNELS_H
#define FTC_RUNTIME_CORE_CPU_CONVOLUTION_WINOGRADKERNELS_H

#include <cstdint>

namespace ftc::winograd {

/// Everything moves in lines of so many channels.
constexpr int64_t lineChannels = 16;

/// A small matrix of lines.
struct LineGrid {
  float *origin;
  int64_t rowStride, columnStride;
};

/// `to = M from Mᵀ` for a fixed M, or that added to `to`.
using Transform = void (*)(const LineGrid &from, const LineGrid &to, bool add);

/// For one side of the output's tiles. The last two are the transposes of the
/// two before them.
struct Transforms {
  Transform fromInput, fromFilter, toOutput, toFilter, fromOutput;
};

struct KernelSet {
  Transforms sideTwo, sideFour;
  /// `c[tile][j] = Σ a[block][tile][i] b[block][i][j]`, where `a` has `blocks`
  /// blocks that are `blockStride` apart.
  void (*multiply)(const float *a, const float *b, float *c, int64_t tiles,
                   int64_t blocks, int64_t blockStride);
  /// `c[i][j] = Σ a[tile][i] b[tile][j]`, or that added to `c`.
  void (*sumOverTiles)(const float *a, const float *b, float *c, int64_t tiles,
                       bool add);
};

extern const KernelSet avx2Kernels, avx512Kernels;

} // namespace ftc::winograd

#endif // FTC_RUNTIME_CORE_CPU_CONVOLUTION_WINOGRADKERNELS_H
