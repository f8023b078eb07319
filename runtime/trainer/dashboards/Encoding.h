//===- Encoding.h - Text for pages and requests ---------------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_ENCODING_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_ENCODING_H

#include <string>
#include <string_view>

namespace ftc {

/// Safe between tags, and in a quoted attribute.
std::string escapeHtml(std::string_view text);

std::string encodeBase64(std::string_view bytes);

/// At most `bytes` of UTF-8, with an ellipsis for the middle of a longer text.
std::string shortenText(std::string_view text, size_t bytes);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_ENCODING_H
