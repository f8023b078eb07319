//===- ArenaTensor.cpp - A tensor that a launch reads or writes -----------===//

#include "runtime/trainer/inspect/ArenaTensor.h"

#include "runtime/trainer/selftest/Noise.h"

#include <cmath>

using namespace ftc;

size_t ArenaTensor::getElementBytes() const {
  return dtype == "i1" ? 1 : getByteWidth(parseDType(dtype).value());
}

int64_t ArenaTensor::countElements() const {
  int64_t elements = 1;
  for (const Extent &axis : axes)
    elements *= axis.limit;
  return elements;
}

int64_t ArenaTensor::countLiveElements(const Counts &counts) const {
  int64_t elements = 1;
  for (const Extent &axis : axes)
    elements *= axis.resolve(counts);
  return elements;
}

std::vector<int64_t> ArenaTensor::getCoordinates(int64_t element) const {
  std::vector<int64_t> at(axes.size());
  for (size_t i = axes.size(); i-- > 0; element /= axes[i].limit)
    at[i] = element % axes[i].limit;
  return at;
}

std::optional<MicroBatchEntry>
ArenaTensor::findEntry(std::span<const int64_t> at) const {
  for (size_t i = 0; i < axes.size(); ++i)
    if (axes[i].count)
      return MicroBatchEntry{*axes[i].count, axes[i].start + at[i]};
  return std::nullopt;
}

std::vector<double> ArenaTensor::read(const Device &device, int64_t first,
                                      int64_t count) const {
  size_t start = offset + first * getElementBytes();
  auto download = [&]<typename T>(T, DType stored, DType wanted,
                                  int64_t words) {
    std::vector<T> values(std::max(words, count) + 1);
    device.download(viewArena(start, stored, words), 0, words, wanted,
                    values.data());
    return std::vector<double>(values.begin(), values.begin() + count);
  };
  // No device moves less than 16 bits.
  if (dtype == "i1")
    return download(uint8_t(), DType::F16, DType::F16, (count + 1) / 2);
  if (dtype == "i32")
    return download(int32_t(), DType::I32, DType::I32, count);
  return download(double(), parseDType(dtype).value(), DType::F64, count);
}

ArenaTensor::Peak ArenaTensor::findPeak(const Device &device,
                                        const Counts &counts) const {
  constexpr int64_t blockSize = 1 << 16;
  Peak peak;
  if (countLiveElements(counts) == 0)
    return peak;
  // Only -O0 has a dynamic axis that is not the first.
  bool hasGaps = axes.size() > 1 && std::any_of(axes.begin() + 1, axes.end(),
                                                [](const Extent &axis) {
                                                  return axis.count.has_value();
                                                });
  auto isLive = [&](int64_t element) {
    for (size_t i = axes.size(); i-- > 0; element /= axes[i].limit)
      if (element % axes[i].limit >= axes[i].resolve(counts))
        return false;
    return true;
  };
  int64_t end = axes.empty()
                    ? 1
                    : countElements() / axes[0].limit * axes[0].resolve(counts);
  for (int64_t element = 0; element < end;)
    for (double value :
         read(device, element, std::min(blockSize, end - element))) {
      bool isSmaller = std::abs(value) <= std::abs(peak.value);
      if (!isSmaller && (!hasGaps || isLive(element))) {
        peak = {element, value};
        if (!std::isfinite(value))
          return peak;
      }
      ++element;
    }
  return peak;
}
