//===- Attention.h - cuDNN in place of the attention kernels --------------===//

#ifndef FTC_RUNTIME_CUDA_CUDNN_ATTENTION_H
#define FTC_RUNTIME_CUDA_CUDNN_ATTENTION_H

#include "runtime/cuda/Probe.h"
#include "runtime/cuda/cudnn/Library.h"
#include "runtime/cuda/cudnn/Tables.h"
#include "runtime/cuda/cudnn/frontend/Graph.h"
#include "runtime/device/Plan.h"

namespace ftc::cuda {

/// Whatever cuDNN can't do as `model.attention` defines it is declined, never
/// an error, and left to the kernel. A `kernel` is an index into the plan's.
class CudnnAttention {
public:
  /// Builds a plan for each kind of attention, to learn which cuDNN takes. It
  /// is loaded only if it might take one. The GPU's context must be current.
  CudnnAttention(const Plan &plan, const GpuInfo &gpu, CUstream stream,
                 bool deterministic);

  /// A few words for the start summary, or nothing if cuDNN takes the kernel.
  std::optional<std::string> whyDeclined(size_t kernel) const;
  /// Declines every kernel of the same kind from now on.
  void decline(size_t kernel, const std::string &reason) {
    kinds.at(getInfo(kernel)).declined = reason;
  }
  /// Whether it is declined only because of `train.deterministic`.
  bool needsNondeterminism(size_t kernel) const;

  /// In elements. It may be 0.
  size_t getTableSize() const { return tables.getBytes() / sizeof(int32_t); }

  /// Describes a pass for cuDNN, given its live tokens' positions. Passes with
  /// the same key take the same calls.
  uint64_t fillTables(std::span<const int32_t> positions, int64_t paddedTokens,
                      std::span<int32_t> values) const;

  /// Builds the plan for a key once, outside any capture. False leaves such
  /// passes to the kernel.
  bool prepare(size_t kernel, int64_t paddedTokens, uint64_t key);
  /// Why `prepare` last turned down a kernel that is not declined.
  const std::string &getLastRefusal() const { return lastRefusal; }

  /// `buffers` are the kernel's, and `values` is what `fillTables` wrote. The
  /// padding gets zeros in every result but `log_sum`, where it is finite.
  void enqueue(size_t kernel, int64_t paddedTokens, uint64_t key,
               std::span<const CUdeviceptr> buffers, CUdeviceptr values,
               CUdeviceptr workspace);

private:
  struct Call {
    cudnn::Graph graph;
    /// For a backward pass that can't read ours: a forward pass that writes
    /// `log_sum` again, unpacked, and then an unused output, in the workspace.
    std::optional<cudnn::Graph> unpacker;
    size_t logSumBytes = 0, outputBytes = 0;
  };
  struct Kind {
    std::optional<std::string> declined;
    /// By key. Empty where the kernel has to run.
    std::map<uint64_t, std::optional<Call>> calls;
  };

  const AttentionInfo &getInfo(size_t kernel) const {
    return plan.kernels.at(kernel).attention.value();
  }
  std::optional<std::string> checkRules(const AttentionInfo &info) const;
  void consider(const AttentionInfo &info, Kind &kind);
  Call build(const AttentionInfo &info, cudnn::Bucket bucket) const;

  const Plan &plan;
  int arch;
  CUstream stream;
  bool deterministic;
  cudnn::Tables tables;
  cudnn::Handle handle;
  std::map<AttentionInfo, Kind> kinds;
  std::string lastRefusal;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CUDA_CUDNN_ATTENTION_H
