//===- Text.h - Encodings, lines and spaces -------------------------------===//

#ifndef FTC_SUPPORT_TEXT_H
#define FTC_SUPPORT_TEXT_H

#include <functional>
#include <string>
#include <string_view>

namespace ftc {

/// The most that is read into memory whole: a file, or a JSON document.
constexpr size_t maxDocumentBytes = 128 << 20;

enum class TextEncoding { Utf8, Utf16Little, Utf16Big };

/// Also removes the byte order mark. Without one, UTF-16 shows by the zero
/// byte of a first character that is ASCII.
TextEncoding takeEncoding(std::string_view &bytes);

/// Gives `take` one piece of UTF-8 after another, each with the part of `bytes`
/// that it came from. Refuses what is not UTF-16, as from `file`.
void decodeUtf16(std::string_view bytes, TextEncoding encoding,
                 const std::string &file,
                 const std::function<void(std::string_view text,
                                          std::string_view source)> &take);

/// Removes a line and its end (LF, CRLF or CR), and returns it without the end.
std::string_view takeLine(std::string_view &text);

/// Without spaces, tabs and line ends at either end.
std::string trimSpace(std::string_view text);

std::string lowerAscii(std::string text);

} // namespace ftc

#endif // FTC_SUPPORT_TEXT_H
