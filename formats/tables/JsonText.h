//===- JsonText.h - Spelling a cell in JSON -------------------------------===//

#ifndef FTC_FORMATS_TABLES_JSONTEXT_H
#define FTC_FORMATS_TABLES_JSONTEXT_H

#include <fmt/format.h>
#include <string>

namespace ftc {

/// Appends `text` as a JSON string. Invalid UTF-8 is kept, for whoever parses
/// the row to report.
inline void appendJsonString(std::string &json, std::string_view text) {
  json += '"';
  for (char c : text) {
    if (c == '"' || c == '\\')
      json += '\\';
    if (c == '\n')
      json += "\\n";
    else if (static_cast<uint8_t>(c) < ' ')
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
    else
      json += c;
  }
  json += '"';
}

/// Precedes a list's item or an object's member.
inline void appendJsonComma(std::string &json) {
  if (!json.ends_with('[') && !json.ends_with('{'))
    json += ',';
}

inline void appendJsonKey(std::string &json, std::string_view key) {
  appendJsonComma(json);
  appendJsonString(json, key);
  json += ':';
}

} // namespace ftc

#endif // FTC_FORMATS_TABLES_JSONTEXT_H
