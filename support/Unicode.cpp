//===- Unicode.cpp - Characters of UTF-8 text -----------------------------===//

#include "support/Unicode.h"

#include "support/Files.h"
#include "support/Utf8.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utf8proc.h>

namespace ftc {

std::string_view firstCharacter(std::string_view text) {
  if (text.empty())
    return text;
  return text.substr(
      0, std::max(std::countl_one(static_cast<uint8_t>(text[0])), 1));
}

std::string_view lastCharacter(std::string_view text) {
  size_t start = text.size();
  while (start > 0 && isContinuationByte(text[--start]))
    continue;
  return text.substr(start);
}

int32_t codePointOf(std::string_view character) {
  int32_t codePoint = -1;
  utf8proc_iterate(reinterpret_cast<const uint8_t *>(character.data()),
                   std::ssize(character), &codePoint);
  return codePoint;
}

std::string encodeCodePoint(int32_t codePoint) {
  std::array<uint8_t, 4> bytes;
  ssize_t length = utf8proc_encode_char(codePoint, bytes.data());
  return {bytes.begin(), bytes.begin() + length};
}

bool isWordCharacter(std::string_view character) {
  int32_t codePoint = codePointOf(character);
  // The letters, marks, decimal digits and letter numbers are consecutive.
  utf8proc_category_t category = utf8proc_category(codePoint);
  bool isJoiner = codePoint == 0x200C || codePoint == 0x200D;
  return (category >= UTF8PROC_CATEGORY_LU &&
          category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || isJoiner;
}

static bool isWhiteSpace(std::string_view character) {
  int32_t codePoint = codePointOf(character);
  utf8proc_category_t category = utf8proc_category(codePoint);
  return (codePoint >= '\t' && codePoint <= '\r') || codePoint == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

std::string_view stripLeft(std::string_view text) {
  while (isWhiteSpace(firstCharacter(text)))
    text.remove_prefix(firstCharacter(text).size());
  return text;
}

std::string_view stripRight(std::string_view text) {
  while (isWhiteSpace(lastCharacter(text)))
    text.remove_suffix(lastCharacter(text).size());
  return text;
}

std::string repairUtf8(std::string_view bytes) {
  std::string text;
  for (size_t bad; (bad = findInvalidUtf8(bytes)) != bytes.npos;) {
    text += bytes.substr(0, bad);
    text += "\uFFFD";
    bytes.remove_prefix(bad);
    // What there is of a cut-off character counts as one.
    size_t intended = firstCharacter(bytes).size(), length = 1;
    while (length < intended && isContinuationByte(bytes[length]))
      ++length;
    bytes.remove_prefix(length);
  }
  return text += bytes;
}

/// Printable bytes keep their Latin-1 meaning, and the rest follow U+00FF.
static const std::array<std::string, 256> &byteAlphabet() {
  static const std::array<std::string, 256> alphabet = [] {
    std::array<std::string, 256> characters;
    int32_t nextSpare = 256;
    for (int32_t byte = 0; byte < 256; ++byte) {
      bool isPrintable =
          (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
      characters[byte] = encodeCodePoint(isPrintable ? byte : nextSpare++);
    }
    return characters;
  }();
  return alphabet;
}

std::string toByteAlphabet(std::string_view bytes) {
  const std::array<std::string, 256> &alphabet = byteAlphabet();
  std::string text;
  for (char byte : bytes)
    text += alphabet[static_cast<uint8_t>(byte)];
  return text;
}

std::string fromByteAlphabet(std::string_view token) {
  const std::array<std::string, 256> &alphabet = byteAlphabet();
  std::string bytes;
  for (std::string_view rest = token; !rest.empty();) {
    const auto *found = std::ranges::find(alphabet, firstCharacter(rest));
    if (found == alphabet.end())
      return std::string(token);
    bytes += static_cast<char>(found - alphabet.begin());
    rest.remove_prefix(found->size());
  }
  return bytes;
}

} // namespace ftc
