//===- Culprit.h - The op of a kernel that spoils an element --------------===//

#ifndef FTC_RUNTIME_TRAINER_INSPECT_CULPRIT_H
#define FTC_RUNTIME_TRAINER_INSPECT_CULPRIT_H

#include "runtime/trainer/inspect/Origins.h"

namespace ftc {

struct Culprit {
  /// An op whose operands are finite, or the input that already was not.
  size_t value;
  /// Such as `log(-0.5) = nan`.
  std::string arithmetic;
  std::optional<MicroBatchEntry> entry;
};

/// Works one element of a launch's result out on the host, from the inputs that
/// the device holds before that launch. Nothing if the kernel is not made of
/// primitives, if that would take long, or if the host finds the element
/// finite.
std::optional<Culprit> findCulprit(const Device &device, const KernelBody &body,
                                   const KernelLaunch &launch,
                                   const Counts &counts, size_t output,
                                   int64_t element);

/// A number in a message.
std::string formatValue(double value);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_INSPECT_CULPRIT_H
