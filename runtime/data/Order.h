//===- Order.h - Which examples a step takes ------------------------------===//

#ifndef FTC_RUNTIME_DATA_ORDER_H
#define FTC_RUNTIME_DATA_ORDER_H

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ftc {

/// The order of a set's examples. It has no state to save, so a resumed run
/// sees what an unbroken one does.
struct DataOrder {
  size_t examples = 0;
  size_t batch = 1;
  uint64_t seed = 0;
  bool shuffle = true;

  /// Counts an epoch's last, shorter step.
  size_t stepsPerEpoch() const { return (examples + batch - 1) / batch; }

  /// The index of the example at `position` in `epoch`, both from 0.
  size_t exampleAt(uint64_t epoch, size_t position) const;

  /// The indices of the examples of `step`, counted from 1 over the whole run.
  std::vector<size_t> examplesOfStep(uint64_t step) const;
};

} // namespace ftc

#endif // FTC_RUNTIME_DATA_ORDER_H
