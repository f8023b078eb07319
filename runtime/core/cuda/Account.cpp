//===- Account.cpp - Who did the arithmetic of some micro-batches ---------===//

#include "runtime/core/cuda/Account.h"

#include <fmt/format.h>

using namespace ftc;
using namespace ftc::cuda;

namespace {
struct WorkNames {
  std::string_view key, title, library;
};
} // namespace

/// By `Account::Work`.
constexpr WorkNames workNames[] = {
    {"products", "products", "cuBLASLt"},
    {"convolutions", "convolutions", "cuDNN"},
    {"attention", "attention", "cuDNN"},
    {"attention_gradient", "attention's gradient", "cuDNN"}};

std::string_view Account::Item::getTitle() const {
  return workNames[work].title;
}

void Account::add(const Account &other) {
  for (const auto &[item, count] : other.flops)
    flops[item] += count;
  paddingFlops += other.paddingFlops;
  microBatches += other.microBatches;
  replayedMicroBatches += other.replayedMicroBatches;
  cublasLtVersion = other.cublasLtVersion;
  cudnnVersion = other.cudnnVersion;
}

double Account::getShare(const Item &item) const {
  double total = 0;
  for (const auto &entry : flops)
    total += entry.second;
  return total > 0 ? flops.at(item) / total : 0;
}

std::string Account::describe(const Item &item) const {
  if (item.refusal)
    return fmt::format("generated ({}), {:.1f}% of the arithmetic",
                       *item.refusal, 100 * getShare(item));
  return fmt::format("{} {}", workNames[item.work].library,
                     item.work == Products ? cublasLtVersion : cudnnVersion);
}

Json Account::toJson() const {
  Json arithmetic = Json::array();
  double productFlops = 0;
  for (const auto &[item, count] : flops) {
    const WorkNames &names = workNames[item.work];
    Json entry = {{"work", names.key},
                  {"by", item.refusal ? "generated" : names.library}};
    if (item.refusal)
      entry["reason"] = *item.refusal;
    else
      entry["version"] = item.work == Products ? cublasLtVersion : cudnnVersion;
    entry["share"] = getShare(item);
    arithmetic.push_back(entry);
    productFlops += item.work == Products ? count : 0;
  }
  return {{"arithmetic", arithmetic},
          {"passes",
           {{"count", microBatches},
            {"replayed", replayedMicroBatches},
            {"padding", productFlops > 0 ? paddingFlops / productFlops : 0}}}};
}
