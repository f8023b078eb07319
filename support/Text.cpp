//===- Text.cpp - Lines and spaces ----------------------------------------===//

#include "support/Text.h"

#include <algorithm>
#include <cctype>

namespace ftc {

std::string_view takeLine(std::string_view &text) {
  std::string_view line(text.begin(), std::ranges::find_if(text, [](char c) {
                          return c == '\n' || c == '\r';
                        }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
  return line;
}

std::string trimSpace(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(space) + 1));
}

std::string lowerAscii(std::string text) {
  for (char &c : text)
    c = static_cast<char>(std::tolower(static_cast<uint8_t>(c)));
  return text;
}

} // namespace ftc
