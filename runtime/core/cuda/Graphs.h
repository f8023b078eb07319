//===- Graphs.h - Recorded launches, to replay ----------------------------===//

#ifndef FTC_RUNTIME_CORE_CUDA_GRAPHS_H
#define FTC_RUNTIME_CORE_CUDA_GRAPHS_H

#include "runtime/core/cuda/Bucket.h"
#include "runtime/core/cuda/Gpu.h"

namespace ftc::cuda {

/// Keeps a CUDA graph for each of the most recent segments and buckets.
class Graphs {
public:
  /// In launches, each of which takes a few KiB of memory. That is some tens of
  /// buckets of a large model.
  static constexpr size_t capacity = 1 << 16;

  /// Puts a launch on the stream.
  using Enqueue = std::function<void(const Launch &)>;

  explicit Graphs(const Gpu &gpu) : gpu(gpu) {}

  /// Queues the work of a function's segments, and tells whether each that can
  /// be captured was replayed. The launches of one that was not are given to
  /// `enqueue` twice. The first time does the work, and lets the libraries plan
  /// and load what they can't during a capture. The second is captured once all
  /// the work is queued, so that the GPU is kept busy.
  bool run(std::span<const Segment> segments, const Counts &padded,
           const Enqueue &enqueue);

  /// Why a capture failed. All later work is then launched directly.
  const std::optional<std::string> &getProblem() const { return problem; }

private:
  using Executable = Owned<CUgraphExec, &Driver::cuGraphExecDestroy>;

  using Key = std::pair<const Segment *, Counts>;
  struct Entry {
    Executable graph;
    uint64_t lastUse;
  };

  Executable capture(const Segment &segment, const Enqueue &enqueue) const;
  void makeRoomFor(size_t launches);

  const Gpu &gpu;
  std::map<Key, Entry> entries;
  size_t heldLaunches = 0;
  uint64_t uses = 0;
  std::optional<std::string> problem;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_GRAPHS_H
