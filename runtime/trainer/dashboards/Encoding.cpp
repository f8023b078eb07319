//===- Encoding.cpp - Text for pages and requests -------------------------===//

#include "runtime/trainer/dashboards/Encoding.h"

#include "support/Utf8.h"

#include <fmt/format.h>
#include <openssl/evp.h>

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
  // OpenSSL ends the text with a zero byte, for which a string has room.
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<uint8_t *>(text.data()),
                  reinterpret_cast<const uint8_t *>(bytes.data()),
                  int(bytes.size()));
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
