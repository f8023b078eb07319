//===- MaskValue.cpp - What a pixel of a mask holds -----------------------===//

#include "runtime/tasks/images/MaskValue.h"

#include <charconv>

using namespace ftc;

std::string ftc::formatColor(Color color) {
  return fmt::format("#{:06X}", color);
}

std::optional<Color> ftc::parseColor(std::string_view text) {
  Color color = 0;
  const char *end = text.data() + text.size();
  if (text.size() != 7 || text[0] != '#' ||
      std::from_chars(text.data() + 1, end, color, 16).ptr != end)
    return std::nullopt;
  return color;
}

std::string ftc::formatMaskValue(MaskValue value) {
  return value < colorFlag ? std::to_string(value)
                           : fmt::format("\"{}\"", formatColor(toColor(value)));
}
