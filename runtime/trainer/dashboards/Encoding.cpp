//===- Encoding.cpp - Text for pages and requests -------------------------===//

#include "runtime/trainer/dashboards/Encoding.h"

#include "support/Utf8.h"

#include <fmt/format.h>

using namespace ftc;

std::string ftc::escapeHtml(std::string_view text) {
  std::string escaped;
  for (char c : text) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos)
      escaped += fmt::format("&#{};", int(c));
    else if (std::iscntrl(uint8_t(c)) && c != '\n' && c != '\t')
      escaped += fmt::format("\\x{:02x}", uint8_t(c));
    else
      escaped += c;
  }
  return escaped;
}

std::string ftc::encodeBase64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t start = 0; start < bytes.size(); start += 3) {
    std::string_view group = bytes.substr(start, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < group.size(); ++i)
      bits |= uint32_t(uint8_t(group[i])) << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string ftc::shortenText(std::string_view text, size_t bytes) {
  constexpr std::string_view ellipsis = " \u2026 ";
  if (text.size() <= bytes)
    return std::string(text);
  size_t head = (bytes - ellipsis.size()) / 2, tail = text.size() - head;
  while (head > 0 && isContinuationByte(text[head]))
    --head;
  while (tail < text.size() && isContinuationByte(text[tail]))
    ++tail;
  return fmt::format("{}{}{}", text.substr(0, head), ellipsis,
                     text.substr(tail));
}
