//===- Dense.cuh - Packed rows as dense sequences, and back ---------------===//
//
// Some calls of cuDNN need each sequence padded to one length, and a long one
// fits the workspace only a few heads at a time.
//
//===----------------------------------------------------------------------===//

#include "Base.cuh"

namespace dense {

/// `packed` has a row of `rowBytes` for each token, and points at the first
/// head to copy. `padded` has `denseBytes` of each of `longest` rows for each
/// sequence. One that starts at -1 is only a filler.
struct Tensors {
  char *packed, *padded;
  const int *starts, *lengths;
  int sequences, longest, rowBytes, denseBytes;

  /// Calls `visit(sequence, position, word, packed)` for each word of each
  /// padded row. `packed` is null in the padding.
  template <typename Word, typename Visit>
  __device__ void forEachWord(Visit visit) const {
    // The workspace is small enough that these fit an int.
    int words = denseBytes / sizeof(Word), all = sequences * longest * words;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < all;
         i += gridDim.x * blockDim.x) {
      int row = i / words, sequence = row / longest, position = row % longest;
      long long token = starts[sequence] + position;
      bool isLive = starts[sequence] >= 0 && position < lengths[sequence];
      visit(sequence, position, i % words,
            isLive ? reinterpret_cast<Word *>(packed + token * rowBytes) +
                         i % words
                   : nullptr);
    }
  }

  template <typename Word>
  __device__ Word &atPadded(int sequence, int position, int word) const {
    long long row = sequence * longest + position;
    return reinterpret_cast<Word *>(padded + row * denseBytes)[word];
  }
};

using Run = Vec<unsigned, 4>;

__device__ inline void padRows(Tensors tensors) {
  tensors.forEachWord<Run>(
      [&](int sequence, int position, int word, Run *from) {
        tensors.atPadded<Run>(sequence, position, word) = from ? *from : Run{};
      });
}

__device__ inline void packRows(Tensors tensors) {
  tensors.forEachWord<Run>([&](int sequence, int position, int word, Run *to) {
    if (to)
      *to = tensors.atPadded<Run>(sequence, position, word);
  });
}

/// cuDNN reads these as [sequences, heads, longest].
__device__ inline void padStatistics(Tensors tensors) {
  int heads = tensors.denseBytes / sizeof(float);
  auto *padded = reinterpret_cast<float *>(tensors.padded);
  tensors.forEachWord<float>(
      [&](int sequence, int position, int head, float *from) {
        padded[(sequence * heads + head) * tensors.longest + position] =
            from ? *from : 0;
      });
}

} // namespace dense
