//===- TrialStep.cpp - A trainer's part of `ftc verify` -------------------===//

#include "runtime/trainer/inspect/TrialStep.h"

#include "runtime/core/plan/Encoding.h"
#include "runtime/trainer/checkpoint/Transfer.h"
#include "runtime/trainer/inspect/FiniteDifferences.h"
#include "runtime/trainer/selftest/Noise.h"
#include "support/Files.h"
#include "support/Hash.h"

#include <cmath>

using namespace ftc;

using Sketch = std::vector<double>;

/// Calls `visit` on each block of a variable's values, with its first index.
template <typename T, typename Visit>
static void forEachBlock(const Device &device, const Variable &variable,
                         Visit visit) {
  constexpr size_t blockSize = 1 << 16;
  std::vector<T> block;
  for (size_t first = 0; first < variable.elements(); first += blockSize) {
    block.resize(std::min(blockSize, variable.elements() - first));
    device.download(variable, first, block.size(),
                    sizeof(T) == 8 ? DType::F64 : DType::F32, block.data());
    visit(block, first);
  }
}

/// Adds each element, with a random sign, to one of a few numbers. That keeps
/// L2 distances to within about 10%, and leaves no element out.
static Sketch sketchVariable(const Device &device, const Variable &variable,
                             double scale = 1) {
  Sketch sketch(256);
  forEachBlock<double>(device, variable, [&](const auto &block, size_t index) {
    for (double value : block) {
      uint64_t bits = ++index * 0x9e3779b97f4a7c15;
      bits = (bits ^ (bits >> 32)) * 0xbf58476d1ce4e5b9;
      sketch[bits >> 56] += value * scale * (double(bits >> 54 & 2) - 1);
    }
  });
  return sketch;
}

/// Moves each weight by up to `share` of itself, alike in f32 and in f64.
static void shakeWeights(Device &device, float share, uint64_t seed) {
  std::vector<float> factors(4099);
  for (size_t i = 0; i < factors.size(); ++i)
    factors[i] = 1 + share * getNoise(mix({seed, i}));
  for (Role role : {Role::Parameter, Role::Base})
    for (const Variable &weight : device.plan.withRole(role)) {
      size_t phase = hashToInteger(weight.name) / 2;
      forEachBlock<float>(device, weight, [&](auto &block, size_t first) {
        for (size_t i = 0; i < block.size(); ++i)
          block[i] *= factors[(phase + first + i) % factors.size()];
        device.upload(weight, first, block.size(), DType::F32, block.data());
      });
    }
  deriveCopies(device);
}

static double getTrialLossScale(const Device &device) {
  const Variable *scale = device.plan.find("step/loss_scale");
  return scale ? device.getScalar(*scale) : 1;
}

/// Measures the second of two steps, which has two micro-batches. Its gradient
/// shows whether the first step cleared its own, and whether micro-batches add
/// up. `prepare` sets the weights, so that no rounding carries over.
static Json sketchStep(SyntheticStep &step, int64_t size,
                       const std::function<void()> &prepare) {
  Device &device = step.device;
  prepare();
  device.zeroAll(Role::Gradient);
  device.zeroAll(Role::Metric);
  device.run("accumulate", step.loadMicroBatch(size));
  device.run("measure");
  device.run("update");

  prepare();
  Json metrics = Json::object(), gradients = Json::object();
  device.zeroAll(Role::Metric);
  device.run("evaluate", step.loadMicroBatch(size));
  metrics["evaluation loss"] = step.getMetric("loss");

  device.zeroAll(Role::Metric);
  for (int64_t count : {size, std::min(size, size / 2 + 1)})
    device.run("accumulate", step.loadMicroBatch(count));
  device.run("measure");
  for (const Variable &metric : device.plan.withRole(Role::Metric))
    metrics[metric.shortName()] = device.getScalar(metric);
  for (const Variable &gradient : device.plan.withRole(Role::Gradient))
    gradients[gradient.shortName()] = sketchVariable(
        device, gradient,
        gradient.name.starts_with("gradient/") ? 1 / getTrialLossScale(device)
                                               : 1);
  return {{"metrics", metrics}, {"gradients", gradients}};
}

/// Two updates from made-up gradients. Those of a micro-batch would not do,
/// since Adam turns their rounding into full-size steps.
static void sketchUpdates(Device &device, Json &results) {
  Json weights, updates;
  const std::vector<Variable> &parameters =
      device.plan.withRole(Role::Parameter);
  for (const Variable &parameter : parameters)
    weights[parameter.name] = sketchVariable(device, parameter);
  // A usual rate moves a weight by little more than its rounding.
  device.setInput("setting/optimizer.lr", 0.125);
  for (uint64_t round : {1, 2}) {
    for (const Variable &gradient : device.plan.withRole(Role::Gradient)) {
      bool isScaled = gradient.name.starts_with("gradient/");
      fillWithNoise(device, gradient,
                    mix({round, hashToInteger(gradient.name)}) / 2,
                    float((isScaled ? getTrialLossScale(device) : 1) / 64));
    }
    device.zeroAll(Role::Metric);
    device.run("measure");
    device.run("update");
  }
  for (const Variable &parameter : parameters) {
    Sketch change = sketchVariable(device, parameter);
    const Json &before = weights[parameter.name];
    for (size_t i = 0; i < change.size(); ++i)
      change[i] -= before[i].get<double>();
    updates[parameter.name] = change;
  }
  results.update({{"weights", weights}, {"updates", updates}});
}

/// The most that a metric changes, as a share of itself, when each example gets
/// a micro-batch of its own. A pair's answers lie as two examples do, unless
/// they share their prompt.
static double measureLeak(SyntheticStep &step, int64_t size) {
  Device &device = step.device;
  const std::vector<Variable> &metrics = device.plan.withRole(Role::Metric);
  device.zeroAll(Role::Metric);
  Counts all = step.loadMicroBatch(size);
  device.run("evaluate", all);
  std::vector<double> together(metrics.size());
  for (size_t i = 0; i < metrics.size(); ++i)
    together[i] = device.getScalar(metrics[i]);

  device.zeroAll(Role::Metric);
  for (int32_t example = 0; example < all[device.plan.findCount("examples")];
       ++example)
    device.run("evaluate", step.loadMicroBatch(size, example));
  double most = 0;
  for (size_t i = 0; i < metrics.size(); ++i)
    most = std::max(most, std::abs(device.getScalar(metrics[i]) - together[i]) /
                              std::max(std::abs(together[i]), 1.0));
  return most;
}

int ftc::runTrial(const FtcProgram &program, const Backend &backend,
                  const std::filesystem::path &file) {
  Json request = readJson(file), recipe = Json::parse(program.recipe);
  Settings settings = Settings::fromJson(recipe.at("settings"));
  Plan plan = decodePlan(program.plan);
  std::unique_ptr<Device> device = backend.createDevice(
      plan, {.ordinal = request.at("ordinal"),
             .deterministic = settings.getBool("train.deterministic")});
  SyntheticStep step(*device, settings, recipe);
  auto reset = [&] {
    step.reset();
    if (uint64_t seed = request.at("seed"))
      shakeWeights(*device, 0.25F, seed);
  };

  int64_t size =
      std::min(request.at("size").get<int64_t>(), step.getFullSize());
  Json results = sketchStep(step, size, reset);
  results["size"] = size;
  results["device"] = device->describe();
  if (request.value("differences", false)) {
    if (!step.images)
      results["leak"] = measureLeak(step, size);
    // They are held against the gradient of a single micro-batch.
    step.measure(size);
    results["differences"] = checkFiniteDifferences(step, size);
  }
  if (float shake = request.value("shake", 0.0F); shake > 0) {
    results["shaken"] = sketchStep(step, size, [&] {
      reset();
      shakeWeights(*device, shake, 0);
    });
    reset();
  }
  sketchUpdates(*device, results);
  writeFile(file, results.dump());
  return 0;
}
