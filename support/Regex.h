//===- Regex.h - Unicode regular expressions, on PCRE2 --------------------===//

#ifndef FTC_SUPPORT_REGEX_H
#define FTC_SUPPORT_REGEX_H

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ftc {

/// Matches valid UTF-8 of any length without recursing. Several threads may use
/// it at once.
class Regex {
public:
  /// Refuses a malformed pattern, with `origin` as its place.
  Regex(std::string_view pattern, std::string_view origin);

  /// A pattern that matches `text` alone.
  static Regex literal(std::string_view text);

  /// A pattern of a tokenizer, which is written for Oniguruma. Refuses syntax
  /// that means something else here.
  static Regex oniguruma(std::string_view pattern, std::string_view origin);

  /// Every match, from the left, as parts of `text`.
  std::vector<std::string_view> findAll(std::string_view text) const;

  /// The first match's first group, or the whole match if it has none.
  std::optional<std::string_view> capture(std::string_view text) const;

  struct Match {
    std::string_view whole, captured;
  };
  /// Every match that isn't empty, with what `capture` gives of it.
  std::vector<Match> captureAll(std::string_view text) const;

  std::string replaceAll(std::string_view text,
                         std::string_view replacement) const;

private:
  struct Program;
  std::shared_ptr<Program> program;
};

} // namespace ftc

#endif // FTC_SUPPORT_REGEX_H
