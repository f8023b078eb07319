//===- MaskValue.h - What a pixel of a mask holds -------------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_MASKVALUE_H
#define FTC_RUNTIME_TASKS_IMAGES_MASKVALUE_H

#include "formats/pictures/Raster.h"

#include <optional>

namespace ftc {

/// A number (a grey level or a palette index), or else a colour that is not
/// grey, with `colorFlag` added. So 128 and "#808080" are one value.
using MaskValue = int32_t;

constexpr MaskValue colorFlag = 1 << 24;

constexpr MaskValue toMaskValue(Color color) {
  int grey = getChannel(color, 0);
  return color == makeColor(grey, grey, grey) ? grey
                                              : MaskValue(color) + colorFlag;
}

/// A number counts as a grey level, of 16 bits if it is over 255.
constexpr Color toColor(MaskValue value) {
  int grey = value > 255 ? value >> 8 : value;
  return value >= colorFlag ? value - colorFlag : makeColor(grey, grey, grey);
}

/// `#6EC1E4`
std::string formatColor(Color color);
std::optional<Color> parseColor(std::string_view text);

/// As a recipe would write it.
std::string formatMaskValue(MaskValue value);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_MASKVALUE_H
