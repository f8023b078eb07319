//===- Noise.cpp - Random values, as fast as a device takes them ----------===//

#include "runtime/trainer/selftest/Noise.h"

#include "support/Hash.h"

using namespace ftc;

constexpr size_t noisePeriod = 262139;

float ftc::getNoise(uint64_t index) {
  return float(int32_t(mix({index % noisePeriod})) >> 8) * 0x1p-23F;
}

void ftc::fillWithNoise(Device &device, const Variable &variable,
                        uint64_t phase, float spread, float mean) {
  size_t elements = variable.elements();
  std::vector<float> wide(std::min(elements, noisePeriod));
  for (size_t i = 0; i < wide.size(); ++i)
    wide[i] = mean + spread * getNoise(phase + i);
  std::vector<std::byte> period(wide.size() * getByteWidth(variable.dtype));
  convertFloats(DType::F32, wide.data(), variable.dtype, period.data(),
                wide.size());
  for (size_t first = 0; first < elements; first += noisePeriod)
    device.upload(variable, first, std::min(noisePeriod, elements - first),
                  variable.dtype, period.data());
}

Variable ftc::viewArena(size_t offset, DType dtype, int64_t elements) {
  return {"", Role::State, dtype, {elements}, offset};
}

void ftc::appendValues(const Device &device, const Variable &variable,
                       size_t first, size_t count, std::vector<float> &values) {
  values.resize(values.size() + count);
  device.download(variable, first, count, DType::F32,
                  values.data() + values.size() - count);
}

float ftc::roundTo(DType type, float value) {
  double stored = 0;
  convertFloats(DType::F32, &value, type, &stored, 1);
  convertFloats(type, &stored, DType::F32, &value, 1);
  return value;
}
