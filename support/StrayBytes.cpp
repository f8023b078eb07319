//===- StrayBytes.cpp - Names that are not UTF-8, in JSON -----------------===//

#include "support/StrayBytes.h"

#include "support/Files.h"

namespace ftc {

static void changeStrings(Json &value, void (*change)(std::string &)) {
  if (value.is_string())
    change(value.get_ref<std::string &>());
  else if (value.is_structured())
    for (Json &item : value)
      changeStrings(item, change);
}

// A byte of 0x80 or more becomes U+10FF00 plus itself, which starts so.
constexpr std::string_view escapeStart = "\xF4\x8F";

Json escapeBytes(Json document) {
  changeStrings(document, [](std::string &text) {
    for (size_t at; (at = findInvalidUtf8(text)) != text.npos;) {
      uint8_t byte = text[at];
      text.replace(at, 1,
                   std::string(escapeStart) + char(0xBC | byte >> 6) +
                       char(byte & 0xBF));
    }
  });
  return document;
}

Json restoreBytes(Json document) {
  changeStrings(document, [](std::string &text) {
    for (size_t at = 0; (at = text.find(escapeStart, at)) != text.npos; ++at)
      if (at + 3 < text.size() && uint8_t(text[at + 2]) >= 0xBE)
        text.replace(at, 4, 1, char(text[at + 2] << 6 | (text[at + 3] & 0x3F)));
  });
  return document;
}

} // namespace ftc
