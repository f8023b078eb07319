//===- Rounding.cpp - Narrowing weights without bias ----------------------===//

#include "runtime/trainer/checkpoint/Rounding.h"

#include "support/Hash.h"

#include <cmath>
#include <cstring>
#include <vector>

void ftc::roundStochastically(std::span<const float> values, DType type,
                              uint64_t seed, void *to) {
  size_t count = values.size();
  std::vector<uint16_t> nearBits(count), farBits(count);
  std::vector<float> near(count), far(count);
  convertFloats(DType::F32, values.data(), type, nearBits.data(), count);
  convertFloats(type, nearBits.data(), DType::F32, near.data(), count);
  // Within one sign, the bit patterns rise with the magnitude.
  for (size_t i = 0; i < count; ++i)
    farBits[i] =
        nearBits[i] + (std::abs(values[i]) < std::abs(near[i]) ? -1 : 1);
  convertFloats(type, farBits.data(), DType::F32, far.data(), count);
  for (size_t i = 0; i < count; ++i) {
    // Beside an infinity the odds are 0 or NaN, so the nearest value stays.
    double odds = (double(values[i]) - near[i]) / (double(far[i]) - near[i]);
    if (double(mix({seed, i}) >> 11) * 0x1p-53 < odds)
      nearBits[i] = farBits[i];
  }
  std::memcpy(to, nearBits.data(), count * sizeof(uint16_t));
}
