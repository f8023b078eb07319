//===- Json.h - Reading JSON, with errors that name the place -------------===//

#ifndef FTC_SUPPORT_JSON_H
#define FTC_SUPPORT_JSON_H

#include <nlohmann/json.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace ftc {

/// Keeps keys in their written order, and finds one by linear search.
using Json = nlohmann::ordered_json;

/// For objects with thousands of keys, where `Json` is quadratic.
using SortedJson = nlohmann::json;

/// Deeper documents are refused, since copying or printing one recurses.
constexpr size_t maxJsonDepth = 200;

/// Refuses malformed text as `origin:line:column: ...`. The text starts at
/// `line` and `column` of `origin`. `Value` is `Json` or `SortedJson`.
template <typename Value = Json>
Value parseJson(std::string_view text, std::string_view origin, size_t line = 1,
                size_t column = 1);

/// Parses the whole of a text file.
template <typename Value = Json>
Value readJson(const std::filesystem::path &path);

/// As `readJson`, and refuses a document that is not an object.
template <typename Value = Json>
Value readJsonObject(const std::filesystem::path &path);

/// The start of a value as JSON, short enough for a message.
std::string abbreviate(const Json &value);

} // namespace ftc

#endif // FTC_SUPPORT_JSON_H
