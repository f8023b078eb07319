//===- ArenaTensor.h - A tensor that a launch reads or writes -------------===//

#ifndef FTC_RUNTIME_TRAINER_INSPECT_ARENATENSOR_H
#define FTC_RUNTIME_TRAINER_INSPECT_ARENATENSOR_H

#include "runtime/core/device/Device.h"

namespace ftc {

/// One of a micro-batch's tokens, rows, examples or keys.
struct MicroBatchEntry {
  /// An index into `Plan::counts`.
  unsigned count;
  int64_t index;
};

struct ArenaTensor {
  size_t offset;
  /// As the plan spells it, which may be `i1`.
  std::string dtype;
  /// Each `limit` is the length in memory, and each `scale` is 1.
  std::vector<Extent> axes;

  bool isFloat() const { return dtype[0] != 'i'; }
  size_t getElementBytes() const;
  int64_t countElements() const;
  /// The offset after its last byte.
  size_t getEnd() const { return offset + countElements() * getElementBytes(); }
  int64_t countLiveElements(const Counts &counts) const;

  std::vector<int64_t> getCoordinates(int64_t element) const;
  /// What its first dynamic axis points to there, if it has one.
  std::optional<MicroBatchEntry> findEntry(std::span<const int64_t> at) const;

  std::vector<double> read(const Device &device, int64_t first,
                           int64_t count) const;

  struct Peak {
    int64_t element = 0;
    double value = 0;
  };
  /// The first live element that is not finite, or else the largest.
  Peak findPeak(const Device &device, const Counts &counts) const;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_INSPECT_ARENATENSOR_H
