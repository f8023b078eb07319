//===- CheckConvolutions.cpp - cuDNN, its fallbacks and the host ----------===//

#include "runtime/core/cuda/CudaDevice.h"
#include "runtime/trainer/selftest/HostConvolution.h"
#include "runtime/trainer/selftest/Noise.h"
#include "runtime/trainer/selftest/cuda/Checks.h"
#include "support/Hash.h"

#include <set>

using namespace ftc;
using namespace ftc::cuda;
using enum ConvolutionShape::Part;

/// Small enough that no sum over all pixels overflows f16.
constexpr float pixelSpread = 0.25F;

namespace {
/// One convolution on so many examples. An element's value follows from its
/// address, so the host needn't read the operands back.
class ConvolutionTrial {
public:
  ConvolutionTrial(CudaDevice &device, const ConvolutionLaunch &launch,
                   const Counts &counts)
      : device(device), launch(launch), shape(launch.shape),
        bucket(device.beginMicroBatch(counts)),
        examples(launch.examples.resolve(bucket.padded)) {}

  Finding tryFallback();
  void check(Scorecard &card);

private:
  Variable view(ConvolutionShape::Part part) const {
    return viewArena(launch.buffers[part], shape.dtype,
                     shape.countElements(part, examples));
  }
  uint64_t getPhase(ConvolutionShape::Part part) const {
    return launch.buffers[part] / getByteWidth(shape.dtype);
  }
  /// Empty if the library declines.
  std::vector<float> compute(bool withLibrary) const;

  CudaDevice &device;
  const ConvolutionLaunch &launch;
  const ConvolutionShape &shape;
  Bucket bucket;
  int64_t examples;
  std::vector<float> fallback;
};
} // namespace

std::vector<float> ConvolutionTrial::compute(bool withLibrary) const {
  for (auto part : {Input, Filter, Output})
    fillWithNoise(device, view(part), getPhase(part), pixelSpread,
                  part == shape.computes && !shape.accumulate ? NAN : 0);
  Launcher &launcher = device.getLauncher();
  launcher.spoilWorkspace();
  if (!withLibrary)
    launcher.enqueueGenerated(launch, bucket);
  else if (!launcher.enqueueLibrary(launch, bucket))
    return {};
  std::vector<float> values;
  Variable result = view(shape.computes);
  appendValues(device, result, 0, result.elements(), values);
  return values;
}

Finding ConvolutionTrial::tryFallback() {
  constexpr size_t samples = 24;
  auto read = [&](ConvolutionShape::Part part, int64_t index) {
    return roundTo(shape.dtype, pixelSpread * getNoise(getPhase(part) + index));
  };
  fallback = compute(/*withLibrary=*/false);
  std::vector<float> sample, host;
  for (size_t i = 0; i < samples; ++i) {
    // The first and the last are at corners of the images.
    size_t index =
        i < 2 ? i * (fallback.size() - 1) : mix({i}) % fallback.size();
    sample.push_back(fallback[index]);
    host.push_back(
        float(convolveOnHost(shape, examples, int64_t(index), read)));
  }

  double limit = shape.dtype == DType::F32    ? 5e-5
                 : shape.dtype == DType::BF16 ? 8e-3
                                              : 2e-3;
  return {launch.fallback,
          fmt::format("{} of {}, {}", shape.describe(), examples,
                      getName(shape.dtype)),
          measureError(sample, host), limit};
}

void ConvolutionTrial::check(Scorecard &card) {
  Finding finding = tryFallback();
  std::string name = finding.what + ": ";
  card.expectWithin(name + "fallback against host", finding.error,
                    finding.limit);
  if (std::vector<float> library = compute(/*withLibrary=*/true);
      !library.empty())
    card.expectWithin(name + "cuDNN against fallback",
                      measureError(library, fallback), finding.limit);
  else
    card.skip(name + "cuDNN is not used");
}

void cuda::checkConvolutions(SyntheticStep &step, Scorecard &card) {
  auto &device = static_cast<CudaDevice &>(step.device.unwrap());
  std::set<std::pair<ConvolutionShape, int64_t>> seen;
  for (int64_t size : {step.getFullSize(), step.getRaggedSize()}) {
    Counts counts = step.loadMicroBatch(size);
    for (const auto &[name, launches] : device.plan.functions)
      for (const Launch &launch : launches)
        if (const auto *call = std::get_if<ConvolutionLaunch>(&launch);
            call &&
            seen.emplace(call->shape, call->examples.resolve(counts)).second)
          ConvolutionTrial(device, *call, counts).check(card);
  }
}

void cuda::vetConvolutions(CudaDevice &device, std::vector<Finding> &findings) {
  std::set<size_t> seen;
  for (const auto &[name, launches] : device.plan.functions)
    for (const Launch &launch : launches)
      if (const auto *call = std::get_if<ConvolutionLaunch>(&launch);
          call && seen.insert(call->fallback).second &&
          device.getLauncher().getLibraries().isLeftToFallback(*call))
        findings.push_back(
            ConvolutionTrial(device, *call,
                             device.plan.makeCounts({{"examples", 1}}))
                .tryFallback());
}
