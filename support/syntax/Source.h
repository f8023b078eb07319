//===- Source.h - Recipe text, places in it, and errors at those places ---===//

#ifndef FTC_SUPPORT_SYNTAX_SOURCE_H
#define FTC_SUPPORT_SYNTAX_SOURCE_H

#include "support/Error.h"

#include <memory>
#include <string>
#include <vector>

namespace ftc::syntax {

std::vector<size_t> findLineStarts(std::string_view text);

struct Source {
  /// As shown in messages. Empty for text that comes from no file.
  std::string name;
  std::string text;
  bool isLibrary = false;
  std::vector<size_t> lineStarts = findLineStarts(text);
};

/// A range of bytes in a source.
struct Span {
  std::shared_ptr<const Source> source;
  size_t begin = 0;
  size_t end = 0;

  std::string_view text() const;
  unsigned line() const;
  unsigned column() const;
  /// `file:line:column`.
  std::string place() const;
  /// The first line of the span, and a caret under it.
  std::string excerpt() const;
  /// The place, `severity: message` and the excerpt.
  std::string render(std::string_view severity, std::string_view message) const;
  Span through(const Span &last) const { return {source, begin, last.end}; }
};

template <typename... Args>
[[noreturn]] void refuseAt(const Span &span, fmt::format_string<Args...> format,
                           Args &&...args) {
  throw InputError(
      span.render("error", fmt::format(format, std::forward<Args>(args)...)));
}

} // namespace ftc::syntax

#endif // FTC_SUPPORT_SYNTAX_SOURCE_H
