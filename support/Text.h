//===- Text.h - Lines and spaces ------------------------------------------===//

#ifndef FTC_SUPPORT_TEXT_H
#define FTC_SUPPORT_TEXT_H

#include <functional>
#include <string>
#include <string_view>

namespace ftc {

/// The most that is read into memory whole: a file, or a JSON document.
constexpr size_t maxDocumentBytes = 128 << 20;

/// Removes a line and its end (LF, CRLF or CR), and returns it without the end.
std::string_view takeLine(std::string_view &text);

/// Without spaces, tabs and line ends at either end.
std::string trimSpace(std::string_view text);

std::string lowerAscii(std::string text);

} // namespace ftc

#endif // FTC_SUPPORT_TEXT_H
