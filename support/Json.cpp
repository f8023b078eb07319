//===- Json.cpp - Reading JSON, with errors that name the place -----------===//

#include "support/Json.h"

#include "support/Error.h"
#include "support/Files.h"
#include "support/Text.h"

namespace ftc {

namespace {
/// Where a document passes a limit, and how.
struct Excess {
  size_t offset;
  std::string problem;
};
} // namespace

/// Looks at quotes, brackets and commas alone, before any memory is spent.
static std::optional<Excess> findExcess(std::string_view text, size_t maxKeys) {
  constexpr size_t maxValues = 8'000'000;
  std::array<size_t, maxJsonDepth + 2> keys;
  keys[0] = 0;
  size_t depth = 0, values = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (inString || c == '"') {
      inString ^= c == '"';
      i += c == '\\';
      continue;
    }
    bool opens = c == '[' || c == '{';
    if (opens)
      keys[++depth] = 0;
    depth -= (c == ']' || c == '}') && depth > 0;
    if (depth > maxJsonDepth)
      return {{i, fmt::format("is nested more than {} deep", maxJsonDepth)}};
    if ((opens || c == ',') && ++values > maxValues)
      return {{i, fmt::format("has more than {} values", maxValues)}};
    if (c == ':' && ++keys[depth] > maxKeys)
      return {{i, fmt::format("has an object of more than {} keys", maxKeys)}};
  }
  return std::nullopt;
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
    return fmt::format(
        "{}:{}:{}", origin, line + std::ranges::count(before, '\n'),
        lineBreak == text.npos ? column + offset : offset - lineBreak);
  };
  if (text.size() > maxDocumentBytes)
    refuse("{}: the JSON is larger than {} MiB", place(0),
           maxDocumentBytes >> 20);
  if (text.find_first_not_of(" \t\r\n") == text.npos)
    refuse("{}: is empty, but should hold JSON", origin);
  if (size_t at = findInvalidUtf8(text); at != text.npos)
    refuse("{}: the byte 0x{:02X} is not valid UTF-8; save the file as UTF-8",
           place(at), static_cast<uint8_t>(text[at]));
  // The library takes a zero byte for the end, and would ignore the rest.
  if (size_t at = text.find('\0'); at != text.npos)
    refuse("{}: invalid JSON: a zero byte", place(at));
  // `Json` compares each key with all before it.
  size_t maxKeys = std::is_same_v<Value, Json> ? 100'000 : SIZE_MAX;
  if (std::optional<Excess> excess = findExcess(text, maxKeys))
    refuse("{}: the JSON {}", place(excess->offset), excess->problem);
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
