//===- ReferenceScores.cpp - What the reference model makes of a set ------===//

#include "runtime/tasks/text/ReferenceScores.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/core/distributed/Signals.h"
#include "runtime/tasks/text/LoadMicroBatch.h"
#include "support/CacheFolder.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Hash.h"
#include "support/ProgressBar.h"
#include "support/Units.h"

#include <cmath>
#include <cstring>

using namespace ftc;

template <typename T>
static std::string_view viewBytes(std::span<const T> values) {
  return {reinterpret_cast<const char *>(values.data()), values.size_bytes()};
}

/// Takes the next piece off `rest`, a part of the spool's bytes. No plan has
/// room for the pages of earlier ones.
static std::string_view takePiece(Spool &spool, std::string_view &rest) {
  std::string_view piece = rest.substr(0, 1 << 20);
  rest.remove_prefix(piece.size());
  spool.release();
  return piece;
}

void ReferenceScores::obtain(Device &device, const ReferenceModel &model,
                             const Dataset &data,
                             std::span<const size_t> examples) {
  starts.assign(data.size(), SIZE_MAX);
  size_t rows = 0;
  for (size_t index : examples)
    starts[index] = std::exchange(rows, rows + data[index].rows());

  CacheFolder cache("reference");
  // Edited kernels, or another library, may give other scores.
  std::string key = model.identity + device.describeKernels() + data.hash() +
                    hashBytes(viewBytes(examples));
  std::optional<CacheFolder::Entry> entry = cache.find(key);
  // Each machine has a cache of its own.
  size_t known = std::ranges::min(
      Ranks::get().gather(entry ? entry->contents.size() : size_t(0)));
  if (entry && known == rows * sizeof(float)) {
    scores.emplace(std::move(entry->file));
    return;
  }
  scores.emplace();
  if (entry) {
    Spool earlier(std::move(entry->file));
    for (auto rest = earlier.bytes().substr(0, known); !rest.empty();)
      scores->append(takePiece(earlier, rest));
  }
  if (rows == 0)
    return;
  model.load();
  compute(device, data, examples, [&] {
    std::string_view rest = scores->bytes();
    if (Ranks::get().localIndex == 0)
      cache.store(key, rest.size(), [&] { return takePiece(*scores, rest); });
  });
}

void ReferenceScores::compute(Device &device, const Dataset &data,
                              std::span<const size_t> examples,
                              const std::function<void()> &save) {
  // A process that is killed outright loses no more than this.
  constexpr double secondsBetweenSaves = 600;
  std::vector<MicroBatch> microBatches =
      splitInOrder(data, examples, getMicroBatchBounds(device.plan));
  size_t next = 0, left = examples.size();
  while (starts[microBatches[next].front()] * sizeof(float) < scores->size())
    left -= microBatches[next++].size();

  deferSignals();
  say("the reference has {} to score", formatCount(left, "example"));
  ProgressBar bar("reference", int64_t(next), std::ssize(microBatches));
  Stopwatch sinceSaved;
  do {
    size_t count =
        std::min<size_t>(Ranks::get().count, microBatches.size() - next);
    computeRound(device, data, std::span(microBatches).subspan(next, count));
    bar.update(int64_t(next += count), "");
    if (sinceSaved.seconds() > secondsBetweenSaves) {
      save();
      sinceSaved.restart();
    }
  } while (!agreeOnSignal() && next < microBatches.size());
  save();
  if (int signal = getPendingSignal())
    say("stopping on a signal ({}); run again to continue", strsignal(signal));
  stopDeferringSignals();
}

void ReferenceScores::computeRound(Device &device, const Dataset &data,
                                   std::span<const MicroBatch> microBatches) {
  size_t first = starts[microBatches.front().front()],
         last = microBatches.back().back();
  std::vector<float> values(starts[last] + data[last].rows() - first);
  if (size_t own = Ranks::get().index; own < microBatches.size()) {
    const MicroBatch &microBatch = microBatches[own];
    PackedMicroBatch packed;
    packed.pack(data, microBatch, /*seed=*/0, /*step=*/0);
    device.run("score", loadPackedMicroBatch(device, packed));
    float *results = &values[starts[microBatch.front()] - first];
    device.download(*device.plan.find("output/scores"), 0, packed.rows.size(),
                    DType::F32, results);
    for (size_t row = 0; row < packed.rows.size(); ++row)
      if (!std::isfinite(results[row]))
        fail("{}: the reference model's log-probability is not finite; check "
             "its weights, or set a wider train.precision",
             data.placeOf(microBatch[packed.examples[row]]));
  } else {
    device.run("score.idle");
  }
  Ranks::get().sum(values);
  scores->append(viewBytes<float>(values));
}

void ReferenceScores::load(Device &device, const Dataset &data,
                           std::span<const size_t> microBatch) {
  if (!device.plan.find("batch/reference"))
    return;
  std::vector<double> values;
  for (size_t index : microBatch) {
    if (starts.at(index) == SIZE_MAX)
      fail("{}: the reference has not scored this example",
           data.placeOf(index));
    std::span own(reinterpret_cast<const float *>(scores->bytes().data()) +
                      starts[index],
                  data[index].rows());
    values.insert(values.end(), own.begin(), own.end());
  }
  scores->release();
  device.setInput("batch/reference", values);
}
