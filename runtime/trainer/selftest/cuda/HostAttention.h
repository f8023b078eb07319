//===- HostAttention.h - Attention from its definition --------------------===//

#ifndef FTC_RUNTIME_TRAINER_SELFTEST_CUDA_HOSTATTENTION_H
#define FTC_RUNTIME_TRAINER_SELFTEST_CUDA_HOSTATTENTION_H

#include "runtime/core/plan/Plan.h"

namespace ftc::cuda {

/// Each function gives the `head` values of one row and one head.
struct HostAttention {
  std::vector<double> getOutput(int64_t token, int64_t head) const;
  double getLogSum(int64_t token, int64_t head) const;

  // These need `output`, `logSum` and `outputGrad` too.
  std::vector<double> getQueryGrad(int64_t token, int64_t head) const;
  std::vector<double> getKeyGrad(int64_t seen, int64_t kvHead) const {
    return sumOverQueries(seen, kvHead, /*ofKey=*/true);
  }
  std::vector<double> getValueGrad(int64_t seen, int64_t kvHead) const {
    return sumOverQueries(seen, kvHead, /*ofKey=*/false);
  }

  AttentionInfo info;
  /// Of the live tokens. Unless keys are placed, a token's place is its index.
  std::vector<int32_t> positions, places, seeds;
  std::vector<float> query, key, value, output, logSum, outputGrad;

private:
  /// A query's token and head, and a key that it sees.
  struct Pair {
    int64_t token, head, seen;
  };

  int64_t getFirstSeen(int64_t token) const;
  const float *atQuery(const std::vector<float> &tensor,
                       const Pair &pair) const;
  const float *atKey(const std::vector<float> &tensor, const Pair &pair) const;
  double dot(const float *x, const float *y) const;
  double getScore(const Pair &pair) const;
  double getDropoutFactor(const Pair &pair) const;
  double getWeight(const Pair &pair) const;
  double getProductGrad(const Pair &pair) const;
  std::vector<double> sumOverQueries(int64_t seen, int64_t kvHead,
                                     bool ofKey) const;
};

} // namespace ftc::cuda

#endif // FTC_RUNTIME_TRAINER_SELFTEST_CUDA_HOSTATTENTION_H
