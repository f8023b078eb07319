//===- TextPass.h - Gives a packed pass to a device -----------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_TEXTPASS_H
#define FTC_RUNTIME_TASKS_TEXT_TEXTPASS_H

#include "runtime/core/device/Device.h"
#include "runtime/tasks/text/Passes.h"

namespace ftc {

inline PassBounds getPassBounds(const Counts &most) {
  return {size_t(most.tokens), size_t(most.rows), size_t(most.examples)};
}

inline Counts loadPackedPass(Device &device, const PackedPass &packed) {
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
  return {std::ssize(packed.ids), std::ssize(packed.rows),
          int64_t(packed.counts.examples), std::ssize(packed.keys)};
}

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_TEXTPASS_H
