//===- Rounding.h - Narrowing weights without bias ------------------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_ROUNDING_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_ROUNDING_H

#include "support/DType.h"

#include <cstdint>
#include <span>

namespace ftc {

/// Writes each value as one of its two neighbours in a 16-bit type, with odds
/// that keep its mean. Rounding to the nearest would undo most small updates to
/// weights that began in that type.
void roundStochastically(std::span<const float> values, DType type,
                         uint64_t seed, void *to);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_ROUNDING_H
