//===- CheckAttention.cpp - cuDNN, its twins and the host -----------------===//

#include "runtime/cuda/CudaDevice.h"
#include "runtime/cuda/selftest/Checks.h"
#include "runtime/cuda/selftest/HostAttention.h"
#include "runtime/selftest/Noise.h"
#include "support/Hash.h"

#include <cmath>

using namespace ftc;
using namespace ftc::cuda;

namespace {
/// A launch's buffers, without dropout. A forward one ends with `LogSum`.
enum AttentionBuffer {
  Query,
  Key,
  Value,
  Positions,
  Output,
  LogSum,
  OutputGrad,
  QueryGrad,
  KeyGrad,
  ValueGrad
};

using AttentionResults = std::map<AttentionBuffer, std::vector<float>>;

/// One attention launch on one pass.
class AttentionTrial {
public:
  /// `forward` makes the inputs of a backward launch.
  AttentionTrial(CudaDevice &device, const KernelLaunch &launch, size_t forward,
                 const Counts &counts)
      : device(device), launch(launch), forward(forward),
        info(*device.plan.kernels[launch.kernel].attention),
        live(counts.tokens), bucket(device.beginPass(counts)) {}

  void check(Scorecard &card) const;

private:
  int64_t countHeads(AttentionBuffer buffer) const;
  /// The rows from `first` up to `end`.
  Variable view(AttentionBuffer buffer, int64_t first, int64_t end) const;
  std::vector<float> read(AttentionBuffer buffer, int64_t rows) const;
  std::vector<AttentionBuffer> listResults() const;
  void writeInputs() const;
  HostAttention readInputs() const;
  AttentionResults readResults() const;
  double compareWithHost(const HostAttention &host, AttentionBuffer buffer,
                         std::span<const float> values) const;

  CudaDevice &device;
  const KernelLaunch &launch;
  size_t forward;
  AttentionInfo info;
  int64_t live;
  Bucket bucket;
};
} // namespace

int64_t AttentionTrial::countHeads(AttentionBuffer buffer) const {
  bool isShared = buffer == Key || buffer == Value || buffer >= KeyGrad;
  return isShared ? info.kvHeads : info.heads;
}

Variable AttentionTrial::view(AttentionBuffer buffer, int64_t first,
                              int64_t end) const {
  DType type =
      buffer == LogSum && info.dtype != DType::F64 ? DType::F32 : info.dtype;
  int64_t width = countHeads(buffer) * (buffer == LogSum ? 1 : info.head);
  return viewArena(launch.buffers[buffer] + first * width * getByteWidth(type),
                   type, (end - first) * width);
}

std::vector<float> AttentionTrial::read(AttentionBuffer buffer,
                                        int64_t rows) const {
  std::vector<float> values;
  Variable variable = view(buffer, 0, rows);
  appendValues(device, variable, 0, variable.elements(), values);
  return values;
}

std::vector<AttentionBuffer> AttentionTrial::listResults() const {
  if (info.backward)
    return {QueryGrad, KeyGrad, ValueGrad};
  return {Output, LogSum};
}

void AttentionTrial::writeInputs() const {
  int64_t padded = bucket.padded.tokens;
  for (AttentionBuffer result : listResults())
    fillWithNoise(device, view(result, 0, padded), 0, 0, NAN);
  // Scores then spread by about one, so that neither the scale nor any key can
  // go missing unseen.
  auto spread =
      float(2 / std::sqrt(std::abs(info.scale) * std::sqrt(info.head)));
  for (AttentionBuffer input : {Query, Key, Value, OutputGrad}) {
    if (input == OutputGrad && !info.backward)
      continue;
    fillWithNoise(device, view(input, 0, live), mix({uint64_t(input)}) / 2,
                  input <= Key ? spread : 1);
    device.zero(view(input, live, padded));
  }
  if (info.backward) {
    KernelLaunch first{forward, launch.buffers, launch.extents};
    first.buffers.resize(LogSum + 1);
    device.getLauncher().enqueueGenerated(first, bucket);
  }
}

HostAttention AttentionTrial::readInputs() const {
  HostAttention host{info, std::vector<int32_t>(live), read(Query, live),
                     read(Key, live), read(Value, live)};
  device.download(*device.plan.find("batch/positions"), 0, live, DType::I32,
                  host.positions.data());
  if (info.backward) {
    host.output = read(Output, live);
    host.logSum = read(LogSum, live);
    host.outputGrad = read(OutputGrad, live);
  }
  return host;
}

AttentionResults AttentionTrial::readResults() const {
  AttentionResults results;
  // Products sum over the padding of all but `LogSum`.
  for (AttentionBuffer result : listResults())
    results[result] =
        read(result, result == LogSum ? live : bucket.padded.tokens);
  return results;
}

double AttentionTrial::compareWithHost(const HostAttention &host,
                                       AttentionBuffer buffer,
                                       std::span<const float> values) const {
  constexpr int64_t sampledTokens = 24;
  int64_t heads = countHeads(buffer), width = buffer == LogSum ? 1 : info.head;
  std::vector<float> actual, expected;
  for (int64_t i = 0; i <= sampledTokens; ++i) {
    int64_t token = i * (live - 1) / sampledTokens, head = i % heads;
    std::vector<double> row =
        buffer == Output      ? host.getOutput(token, head)
        : buffer == LogSum    ? std::vector{host.getLogSum(token, head)}
        : buffer == QueryGrad ? host.getQueryGrad(token, head)
        : buffer == KeyGrad   ? host.getKeyGrad(token, head)
                              : host.getValueGrad(token, head);
    std::ranges::copy(row, std::back_inserter(expected));
    std::ranges::copy(values.subspan((token * heads + head) * width, width),
                      std::back_inserter(actual));
  }
  std::ranges::copy(values.subspan(live * heads * width),
                    std::back_inserter(actual));
  expected.resize(actual.size());
  return measureError(actual, expected);
}

/// Keeps a NaN, which `std::max` may drop.
static void keepWorse(double &worst, double error) {
  if (std::isnan(error) || error > worst)
    worst = error;
}

void AttentionTrial::check(Scorecard &card) const {
  std::string name = std::format(
      "attention{} {} x {}/{} x {}{}, {}: ", info.backward ? "'s gradient" : "",
      live, info.heads, info.kvHeads, info.head,
      info.window ? std::format(", window {}", info.window) : "",
      getName(info.dtype));
  double limit = info.dtype == DType::BF16  ? 2e-2
                 : info.dtype == DType::F16 ? 3e-3
                                            : 5e-5,
         error = 0;

  writeInputs();
  HostAttention host = readInputs();
  device.getLauncher().enqueueGenerated(launch, bucket);
  AttentionResults twin = readResults();
  for (const auto &[buffer, values] : twin)
    keepWorse(error, compareWithHost(host, buffer, values));
  card.expectWithin(name + "twin against host", error, limit);

  writeInputs();
  if (!device.getLauncher().enqueueLibrary(launch, bucket))
    return card.skip(name + "cuDNN is not used");
  error = 0;
  for (const auto &[buffer, values] : readResults())
    keepWorse(error, measureError(values, twin[buffer]));
  card.expectWithin(name + "cuDNN against twin", error, limit);
}

void cuda::checkAttention(SyntheticStep &step, Scorecard &card) {
  auto &device = static_cast<CudaDevice &>(step.device);
  const Plan &plan = device.plan;
  std::map<AttentionInfo, const KernelLaunch *> kinds;
  for (const auto &[name, launches] : plan.functions)
    for (const Launch &launch : launches)
      if (const auto *call = std::get_if<KernelLaunch>(&launch);
          call && plan.kernels[call->kernel].attention)
        kinds.emplace(*plan.kernels[call->kernel].attention, call);

  for (auto [kind, launch] : kinds) {
    // cuDNN never takes these, and the finite difference covers their twins.
    if (kind.dropout > 0)
      continue;
    AttentionInfo forward = kind;
    forward.backward = false;
    for (int64_t tokens : {plan.bounds.tokens, step.getRaggedTokens()})
      AttentionTrial(device, *launch, kinds.at(forward)->kernel,
                     step.loadPass(tokens))
          .check(card);
  }
}
