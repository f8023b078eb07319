//===- Sampling.cpp - Choosing the next token from its logits -------------===//

#include "runtime/tasks/text/generation/Sampling.h"

#include <cmath>

using namespace ftc;

namespace {
struct WeightedToken {
  double weight;
  TokenId id;
};
} // namespace

/// Returns the weight of those that it keeps.
static double keepLikeliest(std::vector<WeightedToken> &candidates,
                            double total, double topP) {
  // These together weigh less than what is cut, so they need no sorting.
  double least = (1 - topP) * total / double(candidates.size());
  std::erase_if(candidates, [&](const WeightedToken &each) {
    return each.weight < std::min(least, 1.0);
  });
  std::ranges::stable_sort(candidates, std::greater(), &WeightedToken::weight);
  double kept = 0;
  size_t count = 0;
  do
    kept += candidates[count++].weight;
  while (count < candidates.size() && kept < topP * total);
  candidates.resize(count);
  return kept;
}

TokenId ftc::sampleToken(std::span<const float> logits, double temperature,
                         double topP, double chance) {
  double peak = std::ranges::max(logits), total = 0;
  std::vector<WeightedToken> candidates;
  candidates.reserve(logits.size());
  for (float logit : logits) {
    candidates.push_back(
        {std::exp((logit - peak) / temperature), TokenId(candidates.size())});
    total += candidates.back().weight;
  }
  if (topP < 1)
    total = keepLikeliest(candidates, total, topP);
  double left = chance * total;
  for (auto [weight, id] : candidates)
    if ((left -= weight) < 0)
      return id;
  return candidates.back().id;
}
