//===- ReferenceScores.cpp - What the reference model makes of a set ------===//

#include "runtime/tasks/pairs/ReferenceScores.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/tasks/text/LoadMicroBatch.h"
#include "support/CacheFolder.h"
#include "support/Error.h"
#include "support/Hash.h"
#include "support/ProgressBar.h"

#include <cmath>
#include <cstring>

using namespace ftc;

template <typename T>
static std::string_view viewBytes(std::span<const T> values) {
  return {reinterpret_cast<const char *>(values.data()), values.size_bytes()};
}

void ReferenceScores::obtain(Device &device, const ReferenceModel &model,
                             const Dataset &data,
                             std::span<const size_t> examples) {
  starts.assign(data.size(), SIZE_MAX);
  size_t rows = 0;
  for (size_t index : examples)
    starts[index] = std::exchange(rows, rows + data[index].rows());
  scores.resize(rows);
  if (rows == 0)
    return;

  CacheFolder cache("reference");
  // Edited kernels, or another library, may give other scores.
  std::string key = model.identity + device.describeKernels() + data.hash() +
                    hashBytes(viewBytes(examples));
  auto entry = cache.find(key);
  bool isCached = entry && entry->contents.size() == rows * sizeof(float);
  if (!Ranks::get().any(!isCached) && entry) {
    std::memcpy(scores.data(), entry->contents.data(), entry->contents.size());
    return;
  }
  model.load();
  compute(device, data, examples);
  if (Ranks::get().localIndex == 0)
    cache.store(key, viewBytes<float>(scores));
}

void ReferenceScores::compute(Device &device, const Dataset &data,
                              std::span<const size_t> examples) {
  std::vector<MicroBatch> microBatches =
      splitInOrder(data, examples, getMicroBatchBounds(device.plan.bounds));
  ProgressBar bar("reference", 0, std::ssize(microBatches));
  PackedMicroBatch packed;
  std::ranges::fill(scores, 0);
  for (std::optional<size_t> turn : Ranks::get().deal(microBatches.size())) {
    if (!turn) {
      device.run("score.idle");
      continue;
    }
    const MicroBatch &microBatch = microBatches[*turn];
    packed.pack(data, microBatch, /*seed=*/0, /*step=*/0);
    device.run("score", loadPackedMicroBatch(device, packed));
    float *results = &scores[starts[microBatch.front()]];
    device.download(*device.plan.find("output/scores"), 0, packed.rows.size(),
                    DType::F32, results);
    for (size_t row = 0; row < packed.rows.size(); ++row)
      if (!std::isfinite(results[row]))
        fail("{}: the reference model's log-probability is not finite; check "
             "its weights, or set a wider train.precision",
             data.placeOf(microBatch[packed.examples[row]]));
    bar.update(int64_t(*turn + 1), "");
  }
  Ranks::get().sum(scores);
}

void ReferenceScores::load(Device &device, const Dataset &data,
                           std::span<const size_t> microBatch) const {
  if (!device.plan.find("batch/reference"))
    return;
  std::vector<double> values;
  for (size_t index : microBatch) {
    if (starts.at(index) == SIZE_MAX)
      fail("{}: the reference has not scored this example",
           data.placeOf(index));
    std::ranges::copy(
        std::span(scores).subspan(starts[index], data[index].rows()),
        std::back_inserter(values));
  }
  device.setInput("batch/reference", values);
}
