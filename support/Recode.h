//===- Recode.h - Text in other encodings, through iconv ------------------===//

#ifndef FTC_SUPPORT_RECODE_H
#define FTC_SUPPORT_RECODE_H

#include <functional>
#include <optional>
#include <string>

namespace ftc {

bool isKnownEncoding(const std::string &encoding);

/// Removes a byte order mark, and names the encoding unless it is UTF-8. With
/// no mark, UTF-16 shows by the zero byte of a first character that is ASCII.
std::optional<std::string> takeEncoding(std::string_view &bytes);

/// Gives `take` one piece of UTF-8 after another, each with the part of `bytes`
/// that it came from. Refuses what is not text in `encoding`, as from `file`.
void recode(std::string_view bytes, const std::string &encoding,
            const std::string &file,
            const std::function<void(std::string_view text,
                                     std::string_view source)> &take);

} // namespace ftc

#endif // FTC_SUPPORT_RECODE_H
