//===- Libraries.h - The work that cuBLASLt and cuDNN take ----------------===//

#ifndef FTC_RUNTIME_CORE_CUDA_LIBRARIES_H
#define FTC_RUNTIME_CORE_CUDA_LIBRARIES_H

#include "runtime/core/cuda/Account.h"
#include "runtime/core/cuda/Bucket.h"
#include "runtime/core/cuda/Products.h"
#include "runtime/core/cuda/cudnn/Attention.h"
#include "runtime/core/cuda/cudnn/Convolutions.h"

namespace ftc::cuda {

/// Loads those that no variable turns off, and knows why any launch is
/// declined.
class Libraries {
public:
  Libraries(const Gpu &gpu, const Plan &plan, bool deterministic);

  bool usesCudnn(size_t kernel) const {
    return attention && plan.kernels[kernel].attention &&
           !attention->whyDeclined(kernel);
  }

  struct Piece {
    ProductLaunch launch;
    /// Why the fallback does it, or nothing if cuBLASLt does.
    std::optional<std::string> refusal;
  };
  /// Cuts a product where cuBLASLt needs that, and says who does each piece.
  std::vector<Piece> route(const ProductLaunch &launch, const Counts &padded);

  /// Whether the fallback does the work of a full micro-batch.
  bool isLeftToFallback(const ConvolutionLaunch &launch) {
    return !convolutions ||
           !convolutions->findPlan(launch.shape, launch.examples.limit);
  }

  /// Of the micro-batch whose launches were queued last.
  Account countMicroBatch(std::span<const Launch> function,
                          const Bucket &bucket,
                          std::span<const int32_t> positions);
  /// Of a full micro-batch, with no example of more than 1,024 tokens.
  Account countUsualMicroBatch(std::span<const Launch> function);

  /// Each is empty if it is turned off.
  std::optional<Products> products;
  std::optional<CudnnAttention> attention;
  std::optional<CudnnConvolutions> convolutions;

private:
  using FindRefusal = std::function<std::optional<std::string>(size_t kernel)>;

  Account count(std::span<const Launch> function, const Bucket &bucket,
                std::span<const int32_t> positions,
                const FindRefusal &findAttentionRefusal);
  void count(const ProductLaunch &launch, const Bucket &bucket,
             Account &account);

  const Plan &plan;
  /// The variable that turns each library off, if one does.
  std::optional<std::string> noCublasLt, noCudnn;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_LIBRARIES_H
