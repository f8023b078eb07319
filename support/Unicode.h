//===- Unicode.h - Characters of UTF-8 text -------------------------------===//

#ifndef FTC_SUPPORT_UNICODE_H
#define FTC_SUPPORT_UNICODE_H

#include <string>
#include <string_view>

namespace ftc {

// Unless a function says otherwise, its text must be valid UTF-8.

/// The bytes of one character. Empty for empty text.
std::string_view firstCharacter(std::string_view text);
std::string_view lastCharacter(std::string_view text);

int32_t codePointOf(std::string_view character);
std::string encodeCodePoint(int32_t codePoint);

/// Whether a character is what `\w` matches. False for empty text.
bool isWordCharacter(std::string_view character);

/// Without Unicode white space at one end.
std::string_view stripLeft(std::string_view text);
std::string_view stripRight(std::string_view text);

/// Any bytes as UTF-8, with U+FFFD for each broken character.
std::string repairUtf8(std::string_view bytes);

/// Any bytes in the alphabet of byte-level BPE, which has a printable
/// character for each.
std::string toByteAlphabet(std::string_view bytes);

/// The reverse. A token that is not in the alphabet stands for itself.
std::string fromByteAlphabet(std::string_view token);

} // namespace ftc

#endif // FTC_SUPPORT_UNICODE_H
