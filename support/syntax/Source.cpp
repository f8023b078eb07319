//===- Source.cpp - Recipe text, places in it, and errors at those places -===//

#include "support/syntax/Source.h"

#include "support/Utf8.h"

#include <algorithm>

namespace ftc::syntax {

std::vector<size_t> findLineStarts(std::string_view text) {
  std::vector<size_t> starts{0};
  for (size_t i = 0; i < text.size(); ++i)
    if (text[i] == '\n')
      starts.push_back(i + 1);
  return starts;
}

/// The text between the start of the span's line and the span.
static std::string_view getLinePrefix(const Span &span) {
  auto before = std::string_view(span.source->text).substr(0, span.begin);
  return before.substr(before.rfind('\n') + 1);
}

std::string_view Span::text() const {
  return std::string_view(source->text).substr(begin, end - begin);
}

unsigned Span::line() const {
  const std::vector<size_t> &starts = source->lineStarts;
  return std::ranges::upper_bound(starts, begin) - starts.begin();
}

unsigned Span::column() const {
  return 1 + std::ranges::count_if(getLinePrefix(*this), startsCharacter);
}

std::string Span::place() const {
  return fmt::format("{}:{}:{}", source->name, line(), column());
}

std::string Span::excerpt() const {
  std::string_view prefix = getLinePrefix(*this);
  auto rest = std::string_view(source->text).substr(begin);
  rest = rest.substr(0, rest.find_first_of("\r\n"));

  std::string marker;
  for (char byte : prefix)
    if (startsCharacter(byte))
      marker += byte == '\t' ? '\t' : ' ';
  auto width =
      std::ranges::count_if(rest.substr(0, end - begin), startsCharacter);
  marker += '^' + std::string(std::max<ptrdiff_t>(width - 1, 0), '~');
  return fmt::format("  {}{}\n  {}", prefix, rest, marker);
}

std::string Span::render(std::string_view severity,
                         std::string_view message) const {
  if (source->name.empty())
    return std::string(message);
  return fmt::format("{}: {}: {}\n{}", place(), severity, message, excerpt());
}

} // namespace ftc::syntax
