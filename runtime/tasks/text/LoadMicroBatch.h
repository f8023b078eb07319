//===- LoadMicroBatch.h - Gives a packed micro-batch to a device ----------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_LOADMICROBATCH_H
#define FTC_RUNTIME_TASKS_TEXT_LOADMICROBATCH_H

#include "runtime/core/device/Device.h"
#include "runtime/tasks/text/MicroBatches.h"

namespace ftc {

inline MicroBatchBounds getMicroBatchBounds(const Counts &most) {
  return {size_t(most.tokens), size_t(most.rows), size_t(most.examples)};
}

inline Counts loadPackedMicroBatch(Device &device,
                                   const PackedMicroBatch &packed) {
  device.setInput("batch/ids", packed.ids);
  device.setInput("batch/positions", packed.positions);
  device.setInput("batch/seeds", packed.seeds);
  device.setInput("batch/places", packed.places);
  device.setInput("batch/keys", packed.keys);
  device.setInput("batch/rows", packed.rows);
  device.setInput("batch/targets", packed.targets);
  device.setInput("batch/examples", packed.examples);
  device.setInput("batch/weights", packed.weights);
  device.setInput("batch/rejected", packed.rejected);
  for (const auto &[input, values] : packed.columns)
    device.setInput(input, values);
  return {std::ssize(packed.ids), std::ssize(packed.rows),
          int64_t(packed.counts.examples), std::ssize(packed.keys)};
}

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_LOADMICROBATCH_H
