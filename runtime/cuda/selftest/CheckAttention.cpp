//===- CheckAttention.cpp - cuDNN, its twins and the host -----------------===//

#include "runtime/cuda/CudaDevice.h"
#include "runtime/cuda/selftest/Checks.h"
#include "runtime/cuda/selftest/HostAttention.h"
#include "runtime/logging/Console.h"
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
  Attended,
  LogSum,
  AttendedGrad,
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

  std::string describe() const;
  double getLimit() const;

  /// Runs the twin, and gives its error against the host.
  double tryTwin();
  /// After that, cuDNN's error against the twin. Empty if cuDNN declines.
  std::optional<double> tryLibrary() const;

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
  AttentionResults twin;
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
  return {Attended, LogSum};
}

void AttentionTrial::writeInputs() const {
  // In training, the rows after the padding hold other tensors' remains. A
  // kernel that loads whole tiles must not let them reach a result.
  constexpr int64_t largestTile = 256;
  int64_t padded = bucket.padded.tokens;
  int64_t end = std::min(padded + largestTile, device.plan.bounds.tokens);
  for (size_t buffer = 0; buffer < launch.buffers.size(); ++buffer)
    if (buffer != Positions)
      fillWithNoise(device, view(AttentionBuffer(buffer), 0, end), 0, 0, NAN);
  device.getLauncher().spoilWorkspace();

  // Scores then spread by about one, so that neither the scale nor any key can
  // go missing unseen.
  auto spread =
      float(2 / std::sqrt(std::abs(info.scale) * std::sqrt(info.head)));
  for (AttentionBuffer input : {Query, Key, Value, AttendedGrad}) {
    if (input == AttendedGrad && !info.backward)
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
    host.output = read(Attended, live);
    host.logSum = read(LogSum, live);
    host.outputGrad = read(AttendedGrad, live);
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
        buffer == Attended    ? host.getOutput(token, head)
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

std::string AttentionTrial::describe() const {
  return std::format("attention{} {} x {}/{} x {}{}, {}",
                     info.backward ? "'s gradient" : "", live, info.heads,
                     info.kvHeads, info.head,
                     info.window ? std::format(", window {}", info.window) : "",
                     getName(info.dtype));
}

double AttentionTrial::getLimit() const {
  return info.dtype == DType::BF16  ? 2e-2
         : info.dtype == DType::F16 ? 3e-3
                                    : 5e-5;
}

double AttentionTrial::tryTwin() {
  writeInputs();
  HostAttention host = readInputs();
  device.getLauncher().enqueueGenerated(launch, bucket);
  twin = readResults();
  double error = 0;
  for (const auto &[buffer, values] : twin)
    keepWorse(error, compareWithHost(host, buffer, values));
  return error;
}

std::optional<double> AttentionTrial::tryLibrary() const {
  writeInputs();
  if (!device.getLauncher().enqueueLibrary(launch, bucket))
    return std::nullopt;
  double error = 0;
  for (const auto &[buffer, values] : readResults())
    keepWorse(error, measureError(values, twin.at(buffer)));
  return error;
}

/// Calls `visit(launch, forward)` once for each kind of attention.
static void forEachKind(const Plan &plan, auto visit) {
  std::map<AttentionInfo, const KernelLaunch *> kinds;
  for (const auto &[name, launches] : plan.functions)
    for (const Launch &launch : launches)
      if (const auto *call = std::get_if<KernelLaunch>(&launch);
          call && plan.kernels[call->kernel].attention)
        kinds.emplace(*plan.kernels[call->kernel].attention, call);

  for (auto [kind, launch] : kinds) {
    // cuDNN never takes these, and the finite difference covers their twins.
    if (kind.dropout > 0 || kind.placed)
      continue;
    AttentionInfo forward = kind;
    forward.backward = false;
    visit(*launch, kinds.at(forward)->kernel);
  }
}

void cuda::checkAttention(SyntheticStep &step, Scorecard &card) {
  auto &device = static_cast<CudaDevice &>(step.device.unwrap());
  const Plan &plan = device.plan;
  forEachKind(plan, [&](const KernelLaunch &launch, size_t forward) {
    for (int64_t tokens : {plan.bounds.tokens, step.getRaggedSize()}) {
      AttentionTrial trial(device, launch, forward, step.loadPass(tokens));
      std::string name = trial.describe() + ": ";
      card.expectWithin(name + "twin against host", trial.tryTwin(),
                        trial.getLimit());
      if (std::optional<double> error = trial.tryLibrary())
        card.expectWithin(name + "cuDNN against twin", *error,
                          trial.getLimit());
      else
        card.skip(name + "cuDNN is not used");
    }
  });
}

/// Examples of uneven lengths, short enough for the plans that cuDNN has built
/// already. They leave room for padding, and for rows after that.
static Counts loadShortPass(Device &device) {
  std::vector<int32_t> positions;
  for (int32_t length : {21, 1, 115, 70})
    for (int32_t position = 0; position < length; ++position)
      positions.push_back(position);
  positions.resize(
      std::min<size_t>(positions.size(), device.plan.bounds.tokens / 3 + 1));
  device.upload(*device.plan.find("batch/positions"), 0, positions.size(),
                DType::I32, positions.data());
  return {.tokens = std::ssize(positions)};
}

/// What cuDNN does wrong, if anything.
static std::optional<std::string> findFault(AttentionTrial trial) {
  // A twin that the host doesn't confirm is no judge.
  if (!(trial.tryTwin() <= trial.getLimit()))
    return std::nullopt;
  try {
    double error = trial.tryLibrary().value_or(0);
    if (error <= trial.getLimit())
      return std::nullopt;
    return std::format("{} with an error of {:.2g}", trial.describe(), error);
  } catch (const std::exception &error) {
    return std::format("{}: {}", trial.describe(), error.what());
  }
}

void cuda::vetCudnn(CudaDevice &device) {
  bool usedArena = false;
  forEachKind(device.plan, [&](const KernelLaunch &launch, size_t forward) {
    if (!device.getLauncher().usesCudnn(launch.kernel))
      return;
    usedArena = true;
    if (auto fault =
            findFault({device, launch, forward, loadShortPass(device)})) {
      say("warning: a generated kernel takes the place of this cuDNN, which "
          "fails {}; another version may be right, and faster",
          *fault);
      device.declineCudnn(launch.kernel, "cuDNN failed its trial");
    }
  });
  if (usedArena)
    zeroArena(device);
}
