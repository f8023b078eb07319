//===- SelfTest.cpp - Checks a trainer on the device that it finds --------===//

#include "runtime/trainer/selftest/SelfTest.h"

#include "runtime/trainer/selftest/Scorecard.h"
#include "runtime/trainer/selftest/SyntheticStep.h"
#include "support/Console.h"

#include <cmath>
#include <numeric>

using namespace ftc;

static bool areAllFinite(std::span<const float> values) {
  return areFinite(DType::F32, values.data(), values.size());
}

/// Scales each piece of a gradient to length 1, so that small tensors count
/// too. Returns the loss's slope in that direction.
static double normalizePieces(const SyntheticStep &step,
                              std::span<float> values) {
  double slope = 0;
  for (const SyntheticStep::Piece &piece : step.pieces) {
    std::span<float> part = values.first(piece.count);
    values = values.subspan(piece.count);
    double norm = std::sqrt(
        std::inner_product(part.begin(), part.end(), part.begin(), 0.0));
    for (float &value : part)
      value = norm > 0 ? float(value / norm) : 0;
    slope += norm;
  }
  return slope;
}

static void checkGradient(SyntheticStep &step,
                          const SyntheticStep::Result &start, Scorecard &card) {
  std::vector<float> weights = step.read(), direction = start.gradients;
  double slope = normalizePieces(step, direction);
  auto measureLossAt = [&](double distance) {
    std::vector<float> moved = weights;
    for (size_t i = 0; i < moved.size(); ++i)
      moved[i] += float(distance * direction[i]);
    step.setWeights(moved);
    return step.measure(step.getRaggedSize()).loss;
  };

  // Rounding spoils a short stride and curvature a long one, but a wrong
  // gradient fails at all of them. Each is given as a share of the loss.
  double limit = step.isNarrow ? 3e-2 : 2e-3, error = NAN;
  for (double share : {1.0, 0.25, 4.0, 0.06}) {
    double change =
        share * (step.isNarrow ? 1e-2 : 1e-3) * std::abs(start.loss);
    double found =
        (measureLossAt(change / slope) - measureLossAt(-change / slope)) / 2;
    error = std::fmin(error, std::abs(found / change - 1));
    if (error <= limit)
      break;
  }
  card.expectWithin("the gradient against a finite difference of the loss",
                    error, limit);
  step.setWeights(weights);
}

static void checkStep(SyntheticStep &step, Scorecard &card) {
  Device &device = step.device;
  int64_t ragged = step.getRaggedSize(), full = step.getFullSize();
  SyntheticStep::Result first = step.measure(ragged),
                        other = step.measure(full);
  for (auto [tokens, result] : {std::pair(ragged, &first), {full, &other}})
    card.expect(
        fmt::format("a micro-batch of {} {} has a finite loss and gradient",
                    tokens, step.images ? "images" : "tokens"),
        std::isfinite(result->loss) && std::isfinite(result->norm) &&
            result->norm > 0);
  // What the longer micro-batch left in the arena must not matter.
  card.expectWithin("a micro-batch repeats after a longer one",
                    step.measure(ragged).measureError(first),
                    step.getRepeatLimit());
  checkGradient(step, first, card);

  device.run("update");
  card.expect("the update leaves finite weights and no gradient",
              areAllFinite(step.read()) &&
                  std::ranges::all_of(step.read("gradient/"),
                                      [](float x) { return x == 0; }));
  device.zeroAll(Role::Metric);
  device.run("evaluate", step.loadMicroBatch(ragged));
  card.expect("an evaluation has a finite loss",
              std::isfinite(step.getMetric("loss")));
}

int ftc::runSelfTest(Device &device, DeviceCheck checkDevice,
                     const Settings &settings, const Json &recipe) {
  say("device  {}", device.describe());
  if (std::string kernels = device.describeKernels(); !kernels.empty())
    printMessage(kernels);
  Scorecard card;
  SyntheticStep step(device, settings, recipe);
  if (checkDevice)
    checkDevice(step, card);
  step.reset();
  checkStep(step, card);
  return card.finish();
}
