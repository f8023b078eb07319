//===- Graphs.h - Recorded launches, to replay ----------------------------===//

#ifndef FTC_RUNTIME_CUDA_GRAPHS_H
#define FTC_RUNTIME_CUDA_GRAPHS_H

#include "runtime/cuda/Bucket.h"
#include "runtime/cuda/Gpu.h"

#include <functional>
#include <list>

namespace ftc::cuda {

/// Keeps a CUDA graph for each of the most recent functions and buckets.
class Graphs {
public:
  /// A graph of a few thousand launches takes a few MiB of device memory.
  static constexpr size_t capacity = 64;

  explicit Graphs(const Gpu &gpu) : gpu(gpu) {}

  /// Queues the work that `enqueue` puts on the stream, by replaying it if it
  /// can. Otherwise `enqueue` runs twice. The first time does the work, and
  /// lets the libraries plan and load what they can't during a capture. The
  /// second is captured while the GPU is busy with the first.
  void run(std::string_view function, const Bucket &bucket,
           const std::function<void()> &enqueue);

  /// Why a capture failed. All later work is then launched directly.
  const std::optional<std::string> &getProblem() const { return problem; }

private:
  using Executable = Owned<CUgraphExec, &Driver::cuGraphExecDestroy>;

  struct Entry {
    std::string function;
    Bucket bucket;
    Executable graph;
  };

  Executable capture(const std::function<void()> &enqueue) const;

  const Gpu &gpu;
  /// The most recently used comes first.
  std::list<Entry> entries;
  std::optional<std::string> problem;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CUDA_GRAPHS_H
