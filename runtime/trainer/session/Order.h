//===- Order.h - The order of examples in an epoch ------------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_ORDER_H
#define FTC_RUNTIME_TRAINER_SESSION_ORDER_H

#include <cstddef>
#include <cstdint>

namespace ftc {

/// The order of a set's examples. It has no state to save, so a resumed run
/// sees what an unbroken one does.
struct DataOrder {
  size_t examples = 0;
  uint64_t seed = 0;
  bool shuffle = true;

  /// The index of the example at `position` in `epoch`, both from 0.
  size_t exampleAt(uint64_t epoch, size_t position) const;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_ORDER_H
