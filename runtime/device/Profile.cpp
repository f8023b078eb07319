//===- Profile.cpp - Time per kernel and per product shape ----------------===//

#include "runtime/device/Profile.h"

#include "runtime/logging/Units.h"

#include <format>

using namespace ftc;

void Profile::add(const Launch &launch, const Counts &counts, double seconds) {
  Cost &cost = costs[&launch];
  cost.seconds += seconds;
  ++cost.calls;
  if (const auto *p = std::get_if<ProductLaunch>(&launch))
    cost.flops += 2 * double(p->m.resolve(counts) * p->n.resolve(counts) *
                             p->k.resolve(counts));
  if (const auto *call = std::get_if<ConvolutionLaunch>(&launch))
    cost.flops += call->shape.countFlops(call->examples.resolve(counts));
}

static std::string formatExtent(const Extent &extent) {
  return std::format("{}{}", extent.count ? "<=" : "",
                     extent.limit * extent.scale);
}

std::string Profile::getLabel(const Launch &launch) const {
  if (const auto *p = std::get_if<ProductLaunch>(&launch))
    return std::format("product {}{}{} m {} n {} k {}",
                       p->transposeA ? 'T' : 'N', p->transposeB ? 'T' : 'N',
                       p->accumulate ? "+" : "", formatExtent(p->m),
                       formatExtent(p->n), formatExtent(p->k));
  if (const auto *call = std::get_if<ConvolutionLaunch>(&launch))
    return call->shape.describe();
  if (const auto *call = std::get_if<KernelLaunch>(&launch)) {
    const KernelInfo &kernel = plan.kernels[call->kernel];
    return std::format("{} ({}) {}", kernel.name,
                       kernel.blocks ? formatCount(kernel.blocks, "block")
                                     : formatCount(kernel.items, "item"),
                       kernel.location);
  }
  return "copy";
}

static std::string getGroup(const Launch &launch) {
  if (std::holds_alternative<ProductLaunch>(launch))
    return "all products";
  return std::holds_alternative<ConvolutionLaunch>(launch)
             ? "all convolutions"
             : "all kernels and copies";
}

std::string Profile::report() const {
  std::map<std::string, Cost> groups;
  for (const auto &[launch, cost] : costs) {
    for (const std::string &label :
         {getLabel(*launch), std::string("everything"), getGroup(*launch)}) {
      groups[label].seconds += cost.seconds;
      groups[label].flops += cost.flops;
      groups[label].calls += cost.calls;
    }
  }
  std::multimap<double, std::string, std::greater<>> lines;
  for (const auto &[label, cost] : groups) {
    double rate = cost.flops / cost.seconds / 1e9;
    lines.emplace(
        cost.seconds,
        std::format("\n{:9.3f} {:6.1f}% {:8} {:>8}  {}", cost.seconds,
                    100 * cost.seconds / groups.at("everything").seconds,
                    cost.calls, rate > 0 ? std::format("{:.1f}", rate) : "",
                    label));
  }
  std::string text = "  seconds   share    calls  GFLOP/s";
  for (const auto &[seconds, line] : lines)
    text += line;
  return text;
}
