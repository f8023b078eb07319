//===- Json.cpp - Reading JSON, with errors that name the place -----------===//

#include "support/Json.h"

#include "support/Error.h"
#include "support/Files.h"

namespace ftc {

/// The offset of the first bracket that nests too deeply, or `npos`.
static size_t findExcessiveNesting(std::string_view text) {
  size_t depth = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '"')
      inString = !inString;
    else if (inString)
      i += c == '\\';
    else if ((c == '[' || c == '{') && ++depth > maxJsonDepth)
      return i;
    else if ((c == ']' || c == '}') && depth > 0)
      --depth;
  }
  return std::string_view::npos;
}

/// The cause in one of the library's messages, without its own idea of the
/// place or its quote of the input, which can be megabytes long.
static std::string jsonErrorCause(std::string_view message) {
  size_t start = message.find(" - ");
  message.remove_prefix(start != message.npos ? start + 3
                                              : message.find("] ") + 2);
  return std::string(
      message.substr(0, std::min(message.find("; last read"), size_t{200})));
}

/// Advice for the slips that Python's `json.dump` and `str`, and people, make.
static std::string_view jsonErrorHint(std::string_view fromError) {
  if (fromError.starts_with("NaN") || fromError.starts_with("Infinity"))
    return "; JSON has no NaN or Infinity, so write a finite number";
  if (fromError.starts_with('\''))
    return "; JSON strings take double quotes";
  if (fromError.starts_with("True") || fromError.starts_with("False") ||
      fromError.starts_with("None"))
    return "; JSON spells these true, false and null";
  if (fromError.starts_with('/') || fromError.starts_with('#'))
    return "; JSON has no comments";
  if (fromError.starts_with("```"))
    return "; remove the Markdown fence";
  return "";
}

template <typename Value>
Value parseJson(std::string_view text, std::string_view origin, size_t line,
                size_t column) {
  auto place = [&](size_t offset) {
    std::string_view before = text.substr(0, offset);
    size_t lineBreak = before.rfind('\n');
    return std::format(
        "{}:{}:{}", origin, line + std::ranges::count(before, '\n'),
        lineBreak == text.npos ? column + offset : offset - lineBreak);
  };
  if (text.find_first_not_of(" \t\r\n") == text.npos)
    refuse("{}: is empty, but should hold JSON", origin);
  if (size_t at = findInvalidUtf8(text); at != text.npos)
    refuse("{}: the byte 0x{:02X} is not valid UTF-8; save the file as UTF-8",
           place(at), static_cast<uint8_t>(text[at]));
  // The library takes a zero byte for the end, and would ignore the rest.
  if (size_t at = text.find('\0'); at != text.npos)
    refuse("{}: invalid JSON: a zero byte", place(at));
  if (size_t at = findExcessiveNesting(text); at != text.npos)
    refuse("{}: the JSON is nested more than {} deep", place(at), maxJsonDepth);
  try {
    return Value::parse(text.data(), text.data() + text.size());
  } catch (const Json::parse_error &error) {
    size_t at = std::min(std::max<size_t>(error.byte, 1) - 1, text.size());
    refuse("{}: invalid JSON: {}{}", place(at), jsonErrorCause(error.what()),
           jsonErrorHint(text.substr(at)));
  } catch (const Json::out_of_range &error) {
    refuse("{}:{}: invalid JSON: {}", origin, line,
           jsonErrorCause(error.what()));
  }
}

template <typename Value>
Value readJson(const std::filesystem::path &path) {
  return parseJson<Value>(readText(path), path.string());
}

template <typename Value>
Value readJsonObject(const std::filesystem::path &path) {
  Value document = readJson<Value>(path);
  if (!document.is_object())
    refuse("{}: expected a JSON object, but found a JSON {}", path.string(),
           document.type_name());
  return document;
}

template Json parseJson(std::string_view, std::string_view, size_t, size_t);
template Json readJson(const std::filesystem::path &);
template Json readJsonObject(const std::filesystem::path &);
template SortedJson parseJson(std::string_view, std::string_view, size_t,
                              size_t);
template SortedJson readJson(const std::filesystem::path &);
template SortedJson readJsonObject(const std::filesystem::path &);

std::string abbreviate(const Json &value) {
  constexpr size_t limit = 60;
  std::string text = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (text.size() <= limit)
    return text;
  text.resize(limit);
  return text.substr(0, findInvalidUtf8(text)) + "...";
}

} // namespace ftc
