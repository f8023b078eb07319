//===- DType.cpp - Element types, and conversion between them -------------===//

#include "support/DType.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>

using namespace ftc;

namespace {
struct DTypeInfo {
  std::string_view name, safetensorsName, torchName;
  size_t bytes;
};

struct BFloat {
  uint16_t bits;

  explicit BFloat(float value = 0) {
    auto wide = std::bit_cast<uint32_t>(value);
    bits =
        std::isnan(value) ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  operator float() const { return std::bit_cast<float>(uint32_t(bits) << 16); }
};

/// Not `_Float16`, whose helpers older systems' libgcc lacks.
struct Half {
  uint16_t bits;

  explicit Half(float value = 0) {
    float size = std::fabs(value);
    uint32_t wide = std::bit_cast<uint32_t>(size) - ((127 - 15) << 23);
    if (std::isnan(value))
      bits = 0x7e00;
    else if (size >= 0x1p16F)
      bits = 0x7c00;
    else if (size < 0x1p-14F)
      bits = uint16_t(std::nearbyint(size * 0x1p24F));
    else
      bits = (wide + 0xfff + (wide >> 13 & 1)) >> 13;
    bits |= std::signbit(value) ? 0x8000 : 0;
  }
  operator float() const {
    uint32_t rest = bits & 0x7fff;
    uint32_t bias = rest >= 0x7c00 ? 255 - 31 : 127 - 15;
    float size = rest < 0x400
                     ? float(rest) * 0x1p-24F
                     : std::bit_cast<float>((rest << 13) + (bias << 23));
    return bits & 0x8000 ? -size : size;
  }
};
} // namespace

/// In the order of `DType`.
constexpr std::array<DTypeInfo, 5> dtypes = {{{"f64", "F64", "float64", 8},
                                              {"f32", "F32", "float32", 4},
                                              {"bf16", "BF16", "bfloat16", 2},
                                              {"f16", "F16", "float16", 2},
                                              {"i32", "I32", "int32", 4}}};

std::optional<DType> ftc::parseDType(std::string_view name) {
  for (size_t i = 0; i < dtypes.size(); ++i)
    if (name == dtypes[i].name || name == dtypes[i].safetensorsName)
      return DType(i);
  return std::nullopt;
}

std::string_view ftc::getName(DType type) { return dtypes[size_t(type)].name; }

std::string_view ftc::getSafetensorsName(DType type) {
  return dtypes[size_t(type)].safetensorsName;
}

std::string_view ftc::getTorchName(DType type) {
  return dtypes[size_t(type)].torchName;
}

size_t ftc::getByteWidth(DType type) { return dtypes[size_t(type)].bytes; }

/// Calls `action` with a value of the C++ type that stands for `type`.
template <typename Action>
static auto withFloatType(DType type, Action action) {
  assert(type != DType::I32 && "expected a float type");
  if (type == DType::F64)
    return action(double());
  if (type == DType::F32)
    return action(float());
  return type == DType::BF16 ? action(BFloat()) : action(Half());
}

template <typename T>
static T loadUnaligned(const void *values, size_t index) {
  T value;
  std::memcpy(&value, static_cast<const char *>(values) + index * sizeof(T),
              sizeof(T));
  return value;
}

void ftc::convertFloats(DType fromType, const void *from, DType toType,
                        void *to, size_t count) {
  auto *bytes = static_cast<char *>(to);
  if (fromType == toType) {
    std::copy_n(static_cast<const char *>(from), count * getByteWidth(toType),
                bytes);
    return;
  }
  withFloatType(fromType, [&]<typename From>(From) {
    withFloatType(toType, [&]<typename To>(To) {
      for (size_t i = 0; i < count; ++i) {
        // At most one side is wider than a float.
        To value(float(loadUnaligned<From>(from, i)));
        std::memcpy(bytes + i * sizeof(To), &value, sizeof(To));
      }
    });
  });
}

bool ftc::areFinite(DType type, const void *values, size_t count) {
  return withFloatType(type, [&]<typename T>(T) {
    for (size_t i = 0; i < count; ++i)
      if (!std::isfinite(double(loadUnaligned<T>(values, i))))
        return false;
    return true;
  });
}
