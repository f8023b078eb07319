//===- Account.h - Who did the arithmetic of some micro-batches -----------===//

#ifndef FTC_RUNTIME_CORE_CUDA_ACCOUNT_H
#define FTC_RUNTIME_CORE_CUDA_ACCOUNT_H

#include "support/Json.h"

#include <map>

namespace ftc::cuda {

/// Counts the operations on live elements, in the work that a library may take.
struct Account {
  enum Work { Products, Convolutions, Attention, AttentionGradient };

  struct Item {
    Work work;
    /// Why generated kernels did it, or nothing if the library did.
    std::optional<std::string> refusal;

    /// Such as `attention's gradient`.
    std::string_view getTitle() const;
    auto operator<=>(const Item &) const = default;
  };

  void add(const Account &other);
  double getShare(const Item &item) const;

  /// Such as `cuBLASLt 13.1.0`, or the reason and share of generated kernels.
  std::string describe(const Item &item) const;
  /// The fields `arithmetic` and `microBatches` of run.json.
  Json toJson() const;

  std::map<Item, double> flops;
  /// The work of products on the padding of buckets.
  double paddingFlops = 0;
  int64_t microBatches = 0, replayedMicroBatches = 0;
  std::string cublasLtVersion, cudnnVersion;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_ACCOUNT_H
