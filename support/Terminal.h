//===- Terminal.h - Showing users' text on a terminal ---------------------===//

#ifndef FTC_SUPPORT_TERMINAL_H
#define FTC_SUPPORT_TERMINAL_H

#include <cstdint>
#include <fmt/format.h>

namespace ftc {

/// Spells out control characters, which a terminal would obey.
inline std::string withVisibleControls(std::string_view text) {
  std::string visible;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    // U+0080 to U+009F are controls too, and U+009B starts an escape.
    if (c == '\xc2' && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80)
      visible += fmt::format("\\u{:04x}", static_cast<uint8_t>(text[++i]));
    else if (std::iscntrl(static_cast<uint8_t>(c)) && c != '\n' && c != '\t')
      visible += fmt::format("\\x{:02x}", c);
    else
      visible += c;
  }
  return visible;
}

} // namespace ftc

#endif // FTC_SUPPORT_TERMINAL_H
