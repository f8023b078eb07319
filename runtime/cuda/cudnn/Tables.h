//===- Tables.h - Where a pass's sequences lie, as cuDNN reads it ---------===//

#ifndef FTC_RUNTIME_CUDA_CUDNN_TABLES_H
#define FTC_RUNTIME_CUDA_CUDNN_TABLES_H

#include <cstdint>
#include <set>
#include <span>

namespace ftc::cuda::cudnn {

/// Sizes that many passes round up to, since each pair costs a plan. With no
/// sequences, it stands for a pass that the tables don't describe.
struct Bucket {
  int32_t sequences = 0, longest = 0;
};

/// `tokens`, in whole tiles of cuDNN's kernels.
int64_t roundUpToTiles(int64_t tokens);

/// A list of lengths, and a list of offsets for each width of row. The rows of
/// padding are listed as sequences too, so that cuDNN writes their zeros.
class Tables {
public:
  /// For passes of up to `maxTokens`.
  explicit Tables(int64_t maxTokens);

  /// Adds a list for the tensors that have `width` elements to a token.
  void addWidth(int64_t width) { widths.insert(width); }

  size_t getBytes() const;
  /// In bytes from the start, which is where the lengths are.
  size_t findOffsets(int64_t width) const;

  /// The bucket of a pass of `sequences`, padding included.
  Bucket roundUp(int64_t sequences, int64_t longest) const;

  Bucket fill(std::span<const int32_t> positions, int64_t paddedTokens,
              std::span<int32_t> tables) const;

private:
  int64_t maxTokens;
  size_t listBytes;
  std::set<int64_t> widths;
};

} // namespace ftc::cuda::cudnn

#endif // FTC_RUNTIME_CUDA_CUDNN_TABLES_H
