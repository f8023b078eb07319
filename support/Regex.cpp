//===- Regex.cpp - Unicode regular expressions, on PCRE2 ------------------===//

#include "support/Regex.h"

#include "support/Error.h"
#include "support/Unicode.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <array>
#include <pcre2.h>

namespace ftc {

static PCRE2_SPTR asCodeUnits(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

static std::string describeRegexError(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<char *>(message.data());
}

namespace {
/// What a search writes to. A thread has one, for all patterns.
struct MatchMemory {
  MatchMemory() {
    pcre2_jit_stack_assign(context, nullptr, stack);
    pcre2_set_match_limit(context, 1'000'000'000);
    pcre2_set_heap_limit(context, /*KiB=*/1 << 18);
  }
  MatchMemory(const MatchMemory &) = delete;
  ~MatchMemory() {
    pcre2_jit_stack_free(stack);
    pcre2_match_context_free(context);
    pcre2_match_data_free(data);
  }

  /// Holds the whole match and its first group.
  pcre2_match_data *data = pcre2_match_data_create(2, nullptr);
  pcre2_match_context *context = pcre2_match_context_create(nullptr);
  pcre2_jit_stack *stack = pcre2_jit_stack_create(1 << 15, 1 << 26, nullptr);
};
} // namespace

static thread_local MatchMemory memory;

struct Regex::Program {
  Program(pcre2_code *code, std::string_view origin)
      : code(code), origin(origin) {
    // Where there is no JIT, the interpreter runs, and backtracks on the heap.
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  }
  Program(const Program &) = delete;
  ~Program() { pcre2_code_free(code); }

  /// Returns 0 for no match, 2 if a group took part, and otherwise 1.
  int search(std::string_view text, size_t from) const {
    int result = pcre2_match(code, asCodeUnits(text), text.size(), from,
                             PCRE2_NO_UTF_CHECK, memory.data, memory.context);
    if (result < PCRE2_ERROR_NOMATCH)
      refuse("{}: the pattern failed on a text of {} bytes: {}", origin,
             text.size(), describeRegexError(result));
    // PCRE2 returns 0 if more groups took part than there is room for.
    return result == 0 ? 2 : std::max(result, 0);
  }

  /// A group of this thread's last search.
  std::string_view group(std::string_view text, size_t index) const {
    const size_t *range = pcre2_get_ovector_pointer(memory.data) + 2 * index;
    return range[0] == PCRE2_UNSET ? ""
                                   : text.substr(range[0], range[1] - range[0]);
  }

  pcre2_code *code;
  std::string origin;
};

Regex::Regex(std::string_view pattern, std::string_view origin) {
  int error = 0;
  size_t offset = 0;
  pcre2_code *code = pcre2_compile(asCodeUnits(pattern), pattern.size(),
                                   PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE |
                                       PCRE2_NEVER_BACKSLASH_C,
                                   &error, &offset, nullptr);
  if (!code)
    refuse("{}: '{}' is not a valid regular expression: {}", origin, pattern,
           describeRegexError(error));
  program = std::make_shared<Program>(code, origin);
}

Regex Regex::literal(std::string_view text) {
  std::string pattern;
  for (char c : text) {
    if (c > 0 && std::ispunct(c))
      pattern += '\\';
    pattern += c;
  }
  return {pattern, "a literal"};
}

/// Whether `rest` starts with something that the two engines read differently:
/// nested or intersected classes, `{n}+`, `{,n}`, the `m` flag and `\h`.
static bool startsForeignSyntax(std::string_view rest, bool inClass) {
  if (rest.starts_with("\\h") || rest.starts_with("\\H"))
    return true;
  if (inClass)
    return rest.starts_with('[') || rest.starts_with("&&");
  size_t countEnd = rest.find_first_not_of("0123456789,", 1);
  return rest.starts_with("(?m") || rest.starts_with("{,") ||
         (rest.starts_with('{') && countEnd > 1 && countEnd != rest.npos &&
          rest.substr(countEnd).starts_with("}+"));
}

Regex Regex::oniguruma(std::string_view pattern, std::string_view origin) {
  std::string translated;
  bool inClass = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    if (startsForeignSyntax(rest, inClass))
      refuse("{}: the pattern '{}' has syntax that isn't implemented, at '{}'",
             origin, pattern, rest);
    std::string_view item = rest.substr(0, rest[0] == '\\' ? 2 : 1);
    rest.remove_prefix(item.size());
    inClass = item == "[" || (inClass && item != "]");
    // PCRE2's own `\s` also matches U+180E.
    translated += item == "\\s"   ? "\\p{White_Space}"
                  : item == "\\S" ? "\\P{White_Space}"
                                  : item;
  }
  return {translated, origin};
}

std::vector<std::string_view> Regex::findAll(std::string_view text) const {
  std::vector<std::string_view> matches;
  for (size_t from = 0; from <= text.size() && program->search(text, from);) {
    std::string_view match = program->group(text, 0);
    from = match.end() - text.begin();
    if (!match.empty() || matches.empty() ||
        matches.back().end() != match.begin())
      matches.push_back(match);
    if (match.empty())
      from += std::max<size_t>(firstCharacter(text.substr(from)).size(), 1);
  }
  return matches;
}

std::optional<std::string_view> Regex::capture(std::string_view text) const {
  int groups = program->search(text, 0);
  if (groups == 0)
    return std::nullopt;
  return program->group(text, groups > 1);
}

std::vector<Regex::Match> Regex::captureAll(std::string_view text) const {
  std::vector<Match> matches;
  for (size_t from = 0; from < text.size();) {
    int groups = program->search(text, from);
    if (groups == 0)
      break;
    std::string_view whole = program->group(text, 0);
    from = whole.end() - text.begin();
    if (whole.empty())
      from += std::max<size_t>(firstCharacter(text.substr(from)).size(), 1);
    else
      matches.push_back({whole, program->group(text, groups > 1)});
  }
  return matches;
}

std::string Regex::replaceAll(std::string_view text,
                              std::string_view replacement) const {
  std::string result;
  const char *copied = text.begin();
  for (std::string_view match : findAll(text)) {
    result.append(copied, match.begin()).append(replacement);
    copied = match.end();
  }
  return result.append(copied, text.end());
}

} // namespace ftc
