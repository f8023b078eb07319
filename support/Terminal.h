//===- Terminal.h - Showing users' text on a terminal ---------------------===//

#ifndef FTC_SUPPORT_TERMINAL_H
#define FTC_SUPPORT_TERMINAL_H

#include <cstdint>
#include <format>

namespace ftc {

/// Spells out control characters, which a terminal would obey.
inline std::string withVisibleControls(std::string_view text) {
  std::string visible;
  for (char c : text) {
    if (std::iscntrl(static_cast<uint8_t>(c)) && c != '\n' && c != '\t')
      visible += std::format("\\x{:02x}", c);
    else
      visible += c;
  }
  return visible;
}

} // namespace ftc

#endif // FTC_SUPPORT_TERMINAL_H
