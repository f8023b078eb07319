//===- CudaDevice.cpp - The device that is an NVIDIA GPU ------------------===//

#include "runtime/cuda/CudaDevice.h"

#include "support/Environment.h"

#include <cassert>

using namespace ftc;
using namespace ftc::cuda;

static bool isWrittenByHost(const Variable &variable) {
  return variable.role == Role::Input || variable.role == Role::Setting;
}

CudaDevice::CudaDevice(const Plan &plan, const FtcImage *images,
                       const DeviceRequest &request)
    : Device(plan), usesGraphs(!isSwitchedOn("FTC_NO_GRAPHS")),
      gpu(request.ordinal), launcher(gpu, plan, images, request.deterministic),
      graphs(gpu), inputs(plan, {Role::Input, Role::Setting}),
      metrics(plan, {Role::Metric}),
      staging(gpu, inputs.countBytes() + launcher.getPassParcel().bytes.size()),
      summary(launcher.describe()) {}

CudaDevice::~CudaDevice() {
  gpu.driver.cuStreamSynchronize.unchecked(gpu.stream);
}

std::string CudaDevice::describe() const {
  return std::format("cuda:{}, {} (sm_{})", gpu.ordinal, gpu.info.name,
                     gpu.info.arch);
}

void CudaDevice::declineCudnn(size_t kernel, const std::string &reason) {
  launcher.declineCudnn(kernel, reason);
  summary = launcher.describe();
}

DeviceArray CudaDevice::locate(const Variable &variable, size_t first,
                               size_t count) const {
  return {launcher.getAddress(variable.offset +
                              first * getByteWidth(variable.dtype)),
          variable.dtype, count};
}

void CudaDevice::upload(const Variable &variable, size_t first, size_t count,
                        DType type, const void *values) {
  assert(first + count <= variable.elements() && "outside the variable");
  if (!isWrittenByHost(variable)) {
    hasMetrics = false;
    return staging.upload(locate(variable, first, count), type, values);
  }
  size_t width = getByteWidth(variable.dtype);
  std::span<std::byte> bytes = inputs.write(variable).subspan(first * width);
  convertFloats(type, values, variable.dtype, bytes.data(), count);
  // Libraries read the padding after a pass's values.
  std::ranges::fill(bytes.subspan(count * width), std::byte(0));
}

void CudaDevice::fetchMetrics() const {
  if (hasMetrics)
    return;
  // As 16-bit words, since every type is made of those.
  for (Mirror::Stretch &stretch : metrics.stretches)
    staging.download({launcher.getAddress(stretch.offset), DType::F16,
                      stretch.bytes.size() / 2},
                     DType::F16, stretch.bytes.data());
  hasMetrics = true;
}

void CudaDevice::download(const Variable &variable, size_t first, size_t count,
                          DType type, void *values) const {
  assert(first + count <= variable.elements() && "outside the variable");
  bool isMetric = variable.role == Role::Metric;
  if (!isMetric && !isWrittenByHost(variable))
    return staging.download(locate(variable, first, count), type, values);
  if (isMetric)
    fetchMetrics();
  std::span<const std::byte> bytes =
      (isMetric ? metrics : inputs).read(variable);
  convertFloats(variable.dtype,
                bytes.data() + first * getByteWidth(variable.dtype), type,
                values, count);
}

void CudaDevice::zero(const Variable &variable) {
  hasMetrics = false;
  if (isWrittenByHost(variable))
    std::ranges::fill(inputs.write(variable), std::byte(0));
  else if (variable.bytes() > 0)
    gpu.driver.cuMemsetD8Async(launcher.getAddress(variable.offset), 0,
                               variable.bytes(), gpu.stream);
}

Bucket CudaDevice::beginPass(const Counts &counts) {
  std::vector<Staging::Parcel> parcels;
  for (Mirror::Stretch &stretch : inputs.stretches) {
    size_t first = std::exchange(stretch.firstChanged, SIZE_MAX),
           end = std::exchange(stretch.endChanged, 0);
    if (first < end)
      parcels.push_back({launcher.getAddress(stretch.offset + first),
                         std::span(stretch.bytes).subspan(first, end - first)});
  }

  // With no counts every padded extent is zero, whatever the device holds.
  Bucket bucket;
  if (counts != Counts() || !hasSentCounts) {
    std::span<const int32_t> positions;
    if (const Variable *variable = plan.find("batch/positions"))
      positions = {
          reinterpret_cast<const int32_t *>(inputs.read(*variable).data()),
          size_t(counts.tokens)};
    bucket = launcher.describePass(counts, positions);
    parcels.push_back(launcher.getPassParcel());
    hasSentCounts = true;
  }
  staging.send(parcels);
  hasMetrics = false;
  return bucket;
}

std::vector<double> CudaDevice::runTimed(std::span<const Launch> launches,
                                         const Counts &counts) {
  Bucket bucket = beginPass(counts);
  while (timers.size() <= launches.size())
    timers.push_back(gpu.createEvent(CU_EVENT_DEFAULT));
  gpu.driver.cuEventRecord(timers[0], gpu.stream);
  for (size_t i = 0; i < launches.size(); ++i) {
    launcher.enqueue(launches[i], bucket);
    gpu.driver.cuEventRecord(timers[i + 1], gpu.stream);
  }
  gpu.driver.cuStreamSynchronize(gpu.stream);
  std::vector<double> seconds;
  for (size_t i = 0; i < launches.size(); ++i) {
    float milliseconds = 0;
    gpu.driver.cuEventElapsedTime(&milliseconds, timers[i], timers[i + 1]);
    seconds.push_back(milliseconds / 1e3);
  }
  return seconds;
}

/// NCCL needs all ranks to capture alike, and their passes differ in size.
static bool communicates(const std::vector<Launch> &launches) {
  return std::ranges::any_of(launches, [](const Launch &launch) {
    return std::holds_alternative<CollectiveLaunch>(launch);
  });
}

void CudaDevice::run(std::string_view function, const Counts &counts) {
  const std::vector<Launch> &launches = plan.getFunction(function);
  Range range{std::string(function)};
  if (timesListener)
    return timesListener(function, counts, runTimed(launches, counts));
  Bucket bucket = beginPass(counts);
  bucket.padded = keepUsedCounts(bucket.padded, launches);
  auto enqueue = [&] {
    for (const Launch &launch : launches)
      launcher.enqueue(launch, bucket);
  };
  if (usesGraphs && !launches.empty() && !communicates(launches))
    graphs.run(function, bucket, enqueue);
  else
    enqueue();
}
