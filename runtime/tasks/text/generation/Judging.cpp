//===- Judging.cpp - Finding final answers, and comparing them ------------===//

#include "runtime/tasks/text/generation/Judging.h"

#include "support/Text.h"

#include <charconv>
#include <cstring>

namespace ftc {

namespace {
struct Amount {
  long double value;
  std::string unit;
};
} // namespace

/// Without Markdown's emphasis, LaTeX's wrappers and spaces, and the
/// punctuation of the sentence around it.
static std::string removeMarkup(std::string_view answer) {
  static const std::pair<Regex, const char *> steps[] = {
      {Regex(R"(\x{2212}|\x{2013})", "a minus"), "-"},
      {Regex(R"(\{,\}|(?<=\d)[\x{a0}\x{2009}\x{202f}](?=\d{3}))", "a comma"),
       ","},
      {Regex(R"((?<=[\d}])\}\{|(?<=frac\d)(?=\d))", "a fraction's bar"), "/"},
      {Regex(R"(\^\{?\\circ)", "a degree"), "\u00b0"},
      {Regex(R"(\x{b2})", "a square"), "^2"},
      {Regex(R"(\x{b3})", "a cube"), "^3"},
      {Regex(
           R"(\\(?:[dt]?frac(?=[{\d])|boxed|text(?:bf|rm)?|math(?:bf|rm)|[,;! ()\[\]]))"
           R"(|\\(?=[$%])|[${}`~]|(?<!\w)[*_]++|[*_]++(?!\w))",
           "markup"),
       ""},
      {Regex(R"((?:[\s.,;:\x{3002}]|(?<!\d)!)+\z)", "punctuation"), ""}};
  // In `2\frac{1}{2}`, the whole part must stay apart.
  static const Regex mixed(R"((?<=\d)(?=\\[dt]?frac))", "a mixed number");
  std::string text = mixed.replaceAll(answer, " ");
  for (const auto &[pattern, replacement] : steps)
    text = pattern.replaceAll(text, replacement);
  return trimSpace(text);
}

/// A comma must part thousands, so `1,2` is text.
constexpr std::string_view decimal =
    R"([-+]?\p{Sc}?-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?)";

bool isPlainNumber(std::string_view text) {
  static const Regex number(fmt::format(R"(\A{}%?\.?\z)", decimal), "a number");
  return number.capture(text).has_value();
}

static std::optional<long double> takeDecimal(std::string_view &text) {
  static const Regex number(fmt::format(R"(\A{})", decimal), "a number");
  std::string digits(number.capture(text).value_or(""));
  text.remove_prefix(digits.size());
  std::erase_if(digits,
                [](char c) { return !std::strchr("0123456789.-eE", c); });
  long double value = 0;
  auto result =
      std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

/// What follows a number, if that leaves its value as it is.
static std::optional<std::string> readUnit(std::string_view text) {
  // A lone letter, or letters right after the number, are more likely
  // variables.
  static const Regex unit(
      R"((?i)\A(?:\s*(?:%|\p{Sc}|\x{b0}[CF]?|\p{Han}(?<![\x{767e}\x{5343}\x{4e07}\x{4ebf}])\p{Han}*))"
      R"(|(?:\s*(?:[kcm]?[mgl]|[sh]|lbs?|oz|ft|in|mi|yd|hrs?|mins?|secs?|[km]ph|[kmgt]b|[ap]m|st|nd|rd|th))"
      R"(|\s+\p{Latin}{2,})(?:\^[23])?(?:[ /]\p{Latin}+(?:\^[23])?)*)?\z)",
      "a unit");
  static const Regex changesValue(
      R"((?i)\A\s*(?:(?:hundred|thousand|[mb]illion|trillion|lakh|crore|dozen|third|fourth|fifth|sixth|eighth|tenth))"
      R"((?:th)?s?|half|halves|squared|cubed|factorial|pi|or|and|to|plus|minus|over)\b)",
      "a word of a number");
  if (!unit.capture(text) || changesValue.capture(text))
    return std::nullopt;
  constexpr std::pair<std::string_view, const char *> currencies[] = {
      {"dollar", "$"}, {"usd", "$"}, {"cent", "\u00a2"}, {"euro", "\u20ac"}};
  std::string name = lowerAscii(trimSpace(text));
  std::string_view word = std::string_view(name).substr(0, name.find(' '));
  for (auto [currency, sign] : currencies)
    if (word == currency || word == std::string(currency) + "s")
      return sign;
  return name;
}

static std::optional<Amount> readAmount(std::string_view answer) {
  static const Regex currency(R"(\A[-+]?(\p{Sc}))", "a currency");
  // LaTeX's dollar signs come in pairs.
  static const Regex dollars(R"(\\\$|\A[^$]*\$[^$]*\z)", "a dollar sign");
  std::string plain = removeMarkup(answer);
  std::string_view text = plain;
  if (text.starts_with('(') && text.ends_with(')'))
    text = text.substr(1, text.size() - 2);
  std::string sign(
      currency.capture(text).value_or(dollars.capture(answer) ? "$" : ""));
  std::optional<long double> value = takeDecimal(text);
  if (value && text.starts_with('/')) {
    text.remove_prefix(1);
    std::optional<long double> divisor = takeDecimal(text);
    value = divisor && *divisor != 0 ? std::optional(*value / *divisor)
                                     : std::nullopt;
  }
  std::optional<std::string> unit = readUnit(text);
  if (!value || !unit)
    return std::nullopt;
  return Amount{*value, sign.empty() ? *unit : sign};
}

bool isSameAnswer(std::string_view given, std::string_view expected) {
  if (trimSpace(given) == trimSpace(expected))
    return true;
  // One side alone may name the unknown.
  static const Regex unknown(R"(\A[\s$]*\p{Latin}\s*=)", "an unknown");
  std::string_view ourName = unknown.capture(given).value_or(""),
                   theirName = unknown.capture(expected).value_or("");
  if (ourName.empty() != theirName.empty())
    return isSameAnswer(given.substr(ourName.size()),
                        expected.substr(theirName.size()));
  // Braces group a formula, so only words may lose theirs.
  static const Regex words(R"(\A\(?([\p{L} ]+)\)?\z)", "words");
  std::string plainGiven = removeMarkup(given),
              plainExpected = removeMarkup(expected);
  if (std::optional<std::string_view> said = words.capture(plainGiven))
    return said == words.capture(plainExpected);
  std::optional<Amount> ours = readAmount(given), theirs = readAmount(expected);
  return ours && theirs && ours->value == theirs->value &&
         (ours->unit == theirs->unit || ours->unit.empty() ||
          theirs->unit.empty());
}

std::optional<std::string_view> findExpected(const Regex &pattern,
                                             std::string_view response) {
  std::vector<Regex::Match> matches = pattern.captureAll(response);
  return matches.empty() ? std::nullopt
                         : std::optional(matches.back().captured);
}

/// Whether a marker such as `####` announces the answer, and nothing closes it.
static bool isAnnounced(const Regex::Match &match) {
  return match.captured.size() < match.whole.size() &&
         match.captured.end() == match.whole.end();
}

Judgement judge(const Regex &pattern, std::string_view generated, bool hasEnded,
                std::string_view response) {
  Judgement result{.expected = findExpected(pattern, response)};
  // A model may correct itself, so its last answer counts. But the line that
  // announces one is the last, and what follows has run on.
  size_t end = generated.npos;
  for (const Regex::Match &match : pattern.captureAll(generated)) {
    if (size_t(match.whole.begin() - generated.begin()) > end)
      break;
    result.given = match.captured;
    if (isAnnounced(match))
      end = generated.find('\n', match.whole.end() - generated.begin());
  }
  if (!result.expected)
    result.verdict = "unscored";
  else if (!result.given)
    result.verdict = "unparsed";
  else if (!hasEnded && end == generated.npos)
    result.verdict = "cut";
  else
    result.verdict =
        isSameAnswer(*result.given, *result.expected) ? "correct" : "wrong";
  return result;
}

} // namespace ftc
