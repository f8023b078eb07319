//===- DType.h - Element types, and conversion between them ---------------===//

#ifndef FTC_SUPPORT_DTYPE_H
#define FTC_SUPPORT_DTYPE_H

#include <cstddef>
#include <optional>
#include <string_view>

namespace ftc {

enum class DType { F64, F32, BF16, F16, I32 };

/// Takes `f32` as plans and recipes spell it, or `F32` as safetensors does.
std::optional<DType> parseDType(std::string_view name);

/// As plans and recipes spell it.
std::string_view getName(DType type);
std::string_view getSafetensorsName(DType type);
std::string_view getTorchName(DType type);
size_t getByteWidth(DType type);

/// Converts floats, rounding to nearest even. Neither side need be aligned.
void convertFloats(DType fromType, const void *from, DType toType, void *to,
                   size_t count);

bool areFinite(DType type, const void *values, size_t count);

} // namespace ftc

#endif // FTC_SUPPORT_DTYPE_H
