//===- Lexer.cpp - A template's text and the tokens of its tags -----------===//

#include "formats/jinja/Lexer.h"

#include "formats/jinja/Builtins.h"
#include "support/Unicode.h"

#include <charconv>

namespace ftc::jinja {
namespace {
class Lexer {
public:
  Lexer(std::string_view source, size_t &line)
      : source(source), rest(source), line(line) {}

  std::vector<Token> run();

private:
  using enum Token::Type;

  std::string_view take(size_t bytes);
  bool consume(std::string_view text);
  void skipSpace() { take(rest.size() - stripStart(rest).size()); }
  void add(Token::Type type, std::string_view spelling, Value value = {}) {
    tokens.push_back({type, line, std::string(spelling), std::move(value)});
  }

  void lexData();
  bool consumeClose(std::string_view close);
  void skipComment();
  void lexTag(std::string_view close);
  void lexToken(int &brackets);
  void lexNumber();
  void lexString();
  std::string lexEscape();

  std::string_view source, rest;
  size_t &line;
  std::vector<Token> tokens;
};
} // namespace

static bool isDigit(char c) { return c >= '0' && c <= '9'; }

static size_t measureName(std::string_view text) {
  return std::ranges::find_if_not(
             text, [](uint8_t c) { return std::isalnum(c) || c == '_'; }) -
         text.begin();
}

std::string_view Lexer::take(size_t bytes) {
  std::string_view taken = rest.substr(0, bytes);
  rest.remove_prefix(taken.size());
  line += std::ranges::count(taken, '\n');
  return taken;
}

bool Lexer::consume(std::string_view text) {
  return rest.starts_with(text) && !take(text.size()).empty();
}

void Lexer::lexData() {
  size_t end = rest.find('{');
  while (end != rest.npos && rest.substr(end + 1, 1).find_first_of("{%#") != 0)
    end = rest.find('{', end + 1);
  bool startsLine = rest.data() == source.data() || rest.data()[-1] == '\n';
  std::string_view data = take(end);
  std::string_view control = rest.empty() ? "" : rest.substr(2, 1);
  if (control == "-") {
    data = stripEnd(data);
  } else if (!rest.empty() && control != "+" && !rest.starts_with("{{")) {
    size_t lineStart = data.rfind('\n') + 1;
    if ((lineStart > 0 || startsLine) &&
        stripStart(data.substr(lineStart)).empty())
      data = data.substr(0, lineStart);
  }
  if (!data.empty())
    add(Data, "text", Value::string(data));
}

bool Lexer::consumeClose(std::string_view close) {
  bool isBlock = close != "}}";
  if (consume("-" + std::string(close))) {
    skipSpace();
    return true;
  }
  if (consume(close)) {
    if (isBlock)
      consume("\n");
    return true;
  }
  return isBlock && consume("+" + std::string(close));
}

void Lexer::skipComment() {
  if (rest.find("#}") == rest.npos)
    throw Problem("a comment is never closed");
  while (!consumeClose("#}"))
    take(1);
}

void Lexer::lexTag(std::string_view close) {
  // In `{{ {'a': {}}}}` the first `}}` closes nothing.
  int brackets = 0;
  for (skipSpace(); brackets > 0 || !consumeClose(close); skipSpace()) {
    if (rest.empty())
      throw Problem("a tag lacks its " + std::string(close));
    lexToken(brackets);
  }
  add(Close, close);
}

void Lexer::lexToken(int &brackets) {
  if (isDigit(rest[0]))
    return lexNumber();
  if (rest[0] == '"' || rest[0] == '\'')
    return lexString();
  if (size_t length = measureName(rest))
    return add(Name, take(length));
  for (std::string_view sign : {"==", "!=", "<=", ">=", "//", "**"})
    if (consume(sign))
      return add(Sign, sign);
  brackets += rest.find_first_of("([{") == 0;
  brackets -= rest.find_first_of(")]}") == 0;
  add(Sign, take(firstCharacter(rest).size()));
}

void Lexer::lexNumber() {
  int64_t whole = 0;
  double real = 0;
  auto asWhole = std::from_chars(rest.begin(), rest.end(), whole);
  const char *end = std::from_chars(rest.begin(), rest.end(), real).ptr;
  // `list.0.name` holds no decimal.
  if (tokens.back().spelling == "." || end[-1] == '.')
    end = asWhole.ptr;
  if (end == asWhole.ptr && asWhole.ec != std::errc())
    throw Problem("integers beyond 64 bits aren't implemented");
  add(Literal, take(end - rest.begin()),
      end == asWhole.ptr ? Value::integer(whole) : Value::real(real));
}

/// What follows a backslash, as in Python.
std::string Lexer::lexEscape() {
  constexpr std::string_view letters = "ntrabfv\\'\"",
                             meanings = "\n\t\r\a\b\f\v\\'\"";
  if (rest.empty() || consume("\n"))
    return "";
  if (size_t index = letters.find(rest[0]); index != letters.npos) {
    take(1);
    return {meanings[index]};
  }
  size_t digits = consume("x") ? 2 : consume("u") ? 4 : consume("U") ? 8 : 0;
  uint32_t code = 0;
  std::string_view number = rest.substr(0, digits ? digits : 3);
  size_t length =
      std::from_chars(number.begin(), number.end(), code, digits ? 16 : 8).ptr -
      number.begin();
  if (length < digits || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ||
      rest.starts_with("N{"))
    throw Problem("a string has an escape that isn't implemented");
  return take(length).empty() ? "\\" : encodeCodePoint(int32_t(code));
}

void Lexer::lexString() {
  size_t firstLine = line;
  std::string_view quote = take(1);
  std::string text;
  while (!consume(quote)) {
    if (rest.empty()) {
      line = firstLine;
      throw Problem("a string is never closed");
    }
    text += consume("\\") ? lexEscape() : take(1);
  }
  add(Literal, "a string", Value::string(text));
}

std::vector<Token> Lexer::run() {
  for (lexData(); !rest.empty(); lexData()) {
    std::string_view open = take(2);
    if (!consume("-"))
      consume("+");
    if (open == "{#") {
      skipComment();
      continue;
    }
    add(open == "{{" ? OpenOutput : OpenStatement, open);
    lexTag(open == "{{" ? "}}" : "%}");
  }
  add(End, "the end of the template");
  return std::move(tokens);
}

std::vector<Token> lex(std::string_view source, size_t &line) {
  // Jinja reads any line end as \n, and drops the last.
  std::string text;
  for (size_t i = 0; i < source.size(); ++i)
    if (!source.substr(i).starts_with("\r\n"))
      text += source[i] == '\r' ? '\n' : source[i];
  if (text.ends_with('\n'))
    text.pop_back();
  line = 1;
  return Lexer(text, line).run();
}

} // namespace ftc::jinja
