//===- Text.cpp - Encodings, lines and spaces -----------------------------===//

#include "support/Text.h"

#include "support/Error.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utf8proc.h>
#include <utility>

namespace ftc {

TextEncoding takeEncoding(std::string_view &bytes) {
  constexpr std::pair<std::string_view, TextEncoding> marks[] = {
      {"\xEF\xBB\xBF", TextEncoding::Utf8},
      {"\xFF\xFE", TextEncoding::Utf16Little},
      {"\xFE\xFF", TextEncoding::Utf16Big}};
  for (auto [mark, encoding] : marks) {
    if (bytes.starts_with(mark)) {
      bytes.remove_prefix(mark.size());
      return encoding;
    }
  }
  if (bytes.size() < 2 || (bytes[0] == 0) == (bytes[1] == 0))
    return TextEncoding::Utf8;
  return bytes[0] ? TextEncoding::Utf16Little : TextEncoding::Utf16Big;
}

void decodeUtf16(
    std::string_view bytes, TextEncoding encoding, const std::string &file,
    const std::function<void(std::string_view, std::string_view)> &take) {
  constexpr size_t pieceBytes = 1 << 16;
  size_t high = encoding == TextEncoding::Utf16Little;
  auto unitAt = [&](size_t i) -> int32_t {
    if (i + 1 >= bytes.size())
      return 0;
    return static_cast<uint8_t>(bytes[i + high]) << 8 |
           static_cast<uint8_t>(bytes[i + 1 - high]);
  };
  std::string text;
  size_t line = 1, taken = 0;
  for (size_t i = 0; i < bytes.size(); i += 2) {
    int32_t codePoint = unitAt(i);
    if ((codePoint & 0xFC00) == 0xD800 && (unitAt(i + 2) & 0xFC00) == 0xDC00) {
      i += 2;
      codePoint = 0x10000 + ((codePoint & 0x3FF) << 10 | (unitAt(i) & 0x3FF));
    }
    if (codePoint == 0 || !utf8proc_codepoint_valid(codePoint))
      refuse("{}:{}: is neither UTF-8 nor UTF-16 text; save the file as UTF-8",
             file, line);
    line += codePoint == '\n';
    std::array<uint8_t, 4> encoded;
    ssize_t length = utf8proc_encode_char(codePoint, encoded.data());
    text.append(encoded.begin(), encoded.begin() + length);
    if (text.size() >= pieceBytes || i + 2 >= bytes.size()) {
      take(std::exchange(text, {}), bytes.substr(taken, i - taken));
      taken = i;
    }
  }
}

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
