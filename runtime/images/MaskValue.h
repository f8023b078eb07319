//===- MaskValue.h - What a pixel of a mask holds -------------------------===//

#ifndef FTC_RUNTIME_IMAGES_MASKVALUE_H
#define FTC_RUNTIME_IMAGES_MASKVALUE_H

#include "runtime/images/Raster.h"

#include <map>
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

/// The values in some masks, and where each was first seen.
class Census {
public:
  struct Entry {
    uint64_t pixels = 0;
    std::string_view file;
    /// What a palette shows it as, if it is an index.
    std::optional<Color> shown;
  };

  Census() = default;
  /// Stops at `most` values. `file` must outlive it.
  Census(const Grid<MaskValue> &mask, const std::vector<Color> &palette,
         std::string_view file, size_t most);

  void add(const Census &other);

  /// A line for each of the commonest values.
  std::string describe() const;

  /// A value for `data.labels` that would cover them all.
  std::string suggestLabels(size_t classes) const;

  std::map<MaskValue, Entry> entries;
  /// How two palettes disagree about an index, if any do.
  std::string conflict;
};

} // namespace ftc

#endif // FTC_RUNTIME_IMAGES_MASKVALUE_H
