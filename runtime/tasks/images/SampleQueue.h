//===- SampleQueue.h - Samples that are made ahead of need ----------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_SAMPLEQUEUE_H
#define FTC_RUNTIME_TASKS_IMAGES_SAMPLEQUEUE_H

#include "runtime/tasks/images/ImageData.h"
#include "support/Hash.h"
#include "support/Workers.h"

namespace ftc {

/// A sample is named by its step and by its index in the set.
class SampleQueue {
public:
  /// The step that stands for the evaluation set.
  static constexpr int64_t evaluation = 0;

  SampleQueue(const ImageData &data, const Settings &settings)
      : data(data), seed(settings.getInteger("train.seed")),
        workers(ImageData::countWorkers(settings)) {}

  /// All that is random about a sample follows from this.
  uint64_t getSeed(int64_t step, size_t index) const {
    return mix({seed, uint64_t(step), index});
  }

  /// Starts on a sample, unless it is on its way.
  void request(int64_t step, size_t index) {
    auto [entry, isNew] = pending.try_emplace({step, index});
    if (isNew)
      entry->second.coming = workers.submit([this, step, index] {
        Sample made =
            data.makeSample(step == evaluation ? *data.eval : data.train, index,
                            getSeed(step, index));
        made.classPixels.resize(data.format.countClasses());
        for (int32_t label : made.labels.values)
          if (label != Sample::ignored)
            ++made.classPixels[label];
        return made;
      });
  }

  /// Waits for a sample, and leaves it in the queue.
  Sample &peek(int64_t step, size_t index) {
    request(step, index);
    Entry &entry = pending.at({step, index});
    if (entry.coming.valid())
      entry.sample = entry.coming.get();
    return entry.sample;
  }

  Sample take(int64_t step, size_t index) {
    Sample sample = std::move(peek(step, index));
    pending.erase({step, index});
    return sample;
  }

private:
  struct Entry {
    std::future<Sample> coming;
    Sample sample;
  };

  const ImageData &data;
  const uint64_t seed;
  std::map<std::pair<int64_t, size_t>, Entry> pending;
  Workers workers;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_SAMPLEQUEUE_H
