//===- Noise.h - Random values, as fast as a device takes them ------------===//

#ifndef FTC_RUNTIME_TRAINER_SELFTEST_NOISE_H
#define FTC_RUNTIME_TRAINER_SELFTEST_NOISE_H

#include "runtime/core/device/Device.h"

namespace ftc {

/// An endless sequence in [-1, 1), which repeats after a prime number of values
/// so that no shape lines up with it.
float getNoise(uint64_t index);

/// Sets element `i` to `mean + spread * getNoise(phase + i)`.
void fillWithNoise(Device &device, const Variable &variable, uint64_t phase,
                   float spread, float mean = 0);

/// What `value` becomes when it is stored as `type`.
float roundTo(DType type, float value);

/// Any part of the arena, as a variable.
Variable viewArena(size_t offset, DType dtype, int64_t elements);

/// Appends `count` elements of a variable, from its element `first` on.
void appendValues(const Device &device, const Variable &variable, size_t first,
                  size_t count, std::vector<float> &values);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SELFTEST_NOISE_H
