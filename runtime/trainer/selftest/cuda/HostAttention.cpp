//===- HostAttention.cpp - Attention from its definition ------------------===//

#include "runtime/trainer/selftest/cuda/HostAttention.h"

#include "support/Hash.h"

#include <cmath>

using namespace ftc::cuda;

static void addScaled(std::vector<double> &sum, double factor,
                      const float *values) {
  for (size_t i = 0; i < sum.size(); ++i)
    sum[i] += factor * values[i];
}

int64_t HostAttention::getFirstSeen(int64_t token) const {
  int64_t earlier = positions[token];
  return places[token] -
         (info.window ? std::min(earlier, info.window - 1) : earlier);
}

const float *HostAttention::atQuery(const std::vector<float> &tensor,
                                    const Pair &pair) const {
  return &tensor[(pair.token * info.heads + pair.head) * info.head];
}

const float *HostAttention::atKey(const std::vector<float> &tensor,
                                  const Pair &pair) const {
  int64_t kvHead = pair.head / (info.heads / info.kvHeads);
  return &tensor[(pair.seen * info.kvHeads + kvHead) * info.head];
}

double HostAttention::dot(const float *x, const float *y) const {
  double sum = 0;
  for (int64_t i = 0; i < info.head; ++i)
    sum += double(x[i]) * y[i];
  return sum;
}

double HostAttention::getScore(const Pair &pair) const {
  return info.scale * dot(atQuery(query, pair), atKey(key, pair));
}

double HostAttention::getDropoutFactor(const Pair &pair) const {
  if (info.dropout == 0)
    return 1;
  int64_t position = positions[pair.token] - (places[pair.token] - pair.seen);
  uint32_t bits = mixBits(mixBits(seeds[pair.token], pair.head), position);
  double rate = info.dtype == DType::F64 ? info.dropout : float(info.dropout);
  return (bits >> 8) * 0x1p-24 < rate ? 0 : 1 / (1 - info.dropout);
}

double HostAttention::getLogSum(int64_t token, int64_t head) const {
  double sum = 0;
  for (int64_t seen = getFirstSeen(token); seen <= places[token]; ++seen)
    sum += std::exp(getScore({token, head, seen}));
  return std::log(sum);
}

std::vector<double> HostAttention::getOutput(int64_t token,
                                             int64_t head) const {
  std::vector<double> sum(info.head);
  double total = getLogSum(token, head);
  for (Pair pair{token, head, getFirstSeen(token)}; pair.seen <= places[token];
       ++pair.seen)
    addScaled(sum, std::exp(getScore(pair) - total) * getDropoutFactor(pair),
              atKey(value, pair));
  return sum;
}

double HostAttention::getWeight(const Pair &pair) const {
  return std::exp(getScore(pair) - logSum[pair.token * info.heads + pair.head]);
}

/// The loss's derivative by the dot product of the query and the key.
double HostAttention::getProductGrad(const Pair &pair) const {
  const float *upstream = atQuery(outputGrad, pair);
  return info.scale * getWeight(pair) *
         (getDropoutFactor(pair) * dot(upstream, atKey(value, pair)) -
          dot(upstream, atQuery(output, pair)));
}

std::vector<double> HostAttention::getQueryGrad(int64_t token,
                                                int64_t head) const {
  std::vector<double> sum(info.head);
  for (Pair pair{token, head, getFirstSeen(token)}; pair.seen <= places[token];
       ++pair.seen)
    addScaled(sum, getProductGrad(pair), atKey(key, pair));
  return sum;
}

std::vector<double> HostAttention::sumOverQueries(int64_t seen, int64_t kvHead,
                                                  bool ofKey) const {
  std::vector<double> sum(info.head);
  int64_t group = info.heads / info.kvHeads;
  for (int64_t token = std::ranges::lower_bound(places, seen) - places.begin();
       token < std::ssize(positions) && getFirstSeen(token) <= seen; ++token)
    for (int64_t member = 0; member < group; ++member) {
      Pair pair{token, kvHead * group + member, seen};
      addScaled(sum,
                ofKey ? getProductGrad(pair)
                      : getWeight(pair) * getDropoutFactor(pair),
                atQuery(ofKey ? query : outputGrad, pair));
    }
  return sum;
}
