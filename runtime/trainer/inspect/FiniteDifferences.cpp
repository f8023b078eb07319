//===- FiniteDifferences.cpp - Gradients against the loss itself ----------===//

#include "runtime/trainer/inspect/FiniteDifferences.h"

#include "runtime/trainer/inspect/ArenaTensor.h"
#include "runtime/trainer/selftest/Noise.h"
#include "support/Hash.h"

#include <cmath>
#include <set>

using namespace ftc;

constexpr double differenceLimit = 1e-5;

namespace {
/// How one parameter moves.
struct Heading {
  struct Element {
    size_t index;
    double weight, direction;
  };

  const Variable *parameter;
  double steepest;
  std::vector<Element> elements;
  /// Of the loss along the directions, according to the gradient.
  double slope = 0;
};

class Differences {
public:
  Differences(SyntheticStep &step, int64_t size);

  /// As a share of the slope.
  double measureError(std::span<const Heading> some);

  std::vector<Heading> headings;

private:
  void move(std::span<const Heading> some, double distance);
  double measureLoss(std::span<const Heading> some, double distance);

  SyntheticStep &step;
  const int64_t size;
  /// No parameter is treated as flatter than this.
  double flattest = 0;
};
} // namespace

Differences::Differences(SyntheticStep &step, int64_t size)
    : step(step), size(size) {
  constexpr uint64_t randomElements = 15;
  Device &device = step.device;
  for (const Variable &parameter : device.plan.withRole(Role::Parameter)) {
    const Variable *gradient = device.plan.find("gradient/" + parameter.name);
    if (!gradient)
      continue;
    ArenaTensor whole{gradient->offset,
                      "f64",
                      {Extent{.limit = int64_t(gradient->elements())}}};
    ArenaTensor::Peak peak = whole.findPeak(device, {});
    std::set<size_t> indices{size_t(peak.element)};
    for (uint64_t i = 0; i < randomElements; ++i)
      indices.insert(mix({headings.size(), i}) % parameter.elements());

    Heading &heading =
        headings.emplace_back(Heading{&parameter, std::abs(peak.value)});
    flattest = std::max(flattest, 1e-3 * heading.steepest);
    for (size_t index : indices) {
      double weight = 0, slope = whole.read(device, int64_t(index), 1)[0];
      device.download(parameter, index, 1, DType::F64, &weight);
      // Uphill, so that nothing cancels but by chance.
      double direction =
          std::copysign(1 + getNoise(mix({headings.size(), index})) / 2, slope);
      heading.elements.push_back({index, weight, direction});
      heading.slope += direction * slope;
    }
  }
  // A flatter parameter moves further, so that each has a like share.
  for (Heading &heading : headings) {
    double scale =
        heading.steepest > flattest ? flattest / heading.steepest : 1;
    heading.slope *= scale;
    for (Heading::Element &element : heading.elements)
      element.direction *= scale;
  }
}

void Differences::move(std::span<const Heading> some, double distance) {
  for (const Heading &heading : some)
    for (const auto &[index, weight, direction] : heading.elements) {
      double moved = weight + distance * direction;
      step.device.upload(*heading.parameter, index, 1, DType::F64, &moved);
    }
}

double Differences::measureLoss(std::span<const Heading> some,
                                double distance) {
  move(some, distance);
  step.device.zeroAll(Role::Metric);
  step.device.run("accumulate", step.loadMicroBatch(size));
  move(some, 0);
  return step.getMetric("loss");
}

double Differences::measureError(std::span<const Heading> some) {
  double slope = 0, error = NAN;
  for (const Heading &heading : some)
    slope += heading.slope;
  // Rounding spoils a short stride and a kink a long one, but a wrong gradient
  // fails at all of them.
  for (double stride : {1e-5, 1e-6, 1e-4, 1e-7}) {
    double found =
        (measureLoss(some, stride) - measureLoss(some, -stride)) / (2 * stride);
    error = std::fmin(error, found == slope ? 0
                                            : std::abs(found - slope) /
                                                  std::max(slope, flattest));
    if (error <= differenceLimit)
      break;
  }
  return error;
}

Json ftc::checkFiniteDifferences(SyntheticStep &step, int64_t size) {
  Differences differences(step, size);
  std::span<const Heading> suspects = differences.headings;
  double error = differences.measureError(suspects);
  Json result = {{"error", error}, {"limit", differenceLimit}};
  if (error <= differenceLimit)
    return result;
  // The last one at fault is the nearest to the wrong rule.
  while (suspects.size() > 1) {
    std::span<const Heading> later = suspects.subspan(suspects.size() / 2);
    suspects = differences.measureError(later) <= differenceLimit
                   ? suspects.first(suspects.size() / 2)
                   : later;
  }
  result["parameter"] = suspects[0].parameter->name;
  return result;
}
