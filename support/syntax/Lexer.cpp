//===- Lexer.cpp - Splits recipe text into tokens -------------------------===//

#include "support/syntax/Lexer.h"

#include "support/Utf8.h"

#include <utf8proc.h>

namespace ftc::syntax {

static bool isDigit(char c) { return c >= '0' && c <= '9'; }

static bool startsName(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static bool continuesName(char c) { return startsName(c) || isDigit(c); }

bool isName(std::string_view text) {
  return !text.empty() && startsName(text[0]) &&
         std::ranges::all_of(text, continuesName);
}

static bool isOneOf(char c, std::string_view characters) {
  return characters.find(c) != std::string_view::npos;
}

namespace {
class Lexer {
public:
  explicit Lexer(const std::shared_ptr<const Source> &source)
      : source(source), text(source->text) {}

  std::vector<Token> run() {
    while (position < text.size()) {
      start = position;
      lexToken();
    }
    if (!open.empty())
      refuseAt(open.back(), "this '{}' is never closed", open.back().text());
    start = position;
    add(Token::Kind::End);
    return std::move(tokens);
  }

private:
  char peek(size_t ahead = 0) const {
    return position + ahead < text.size() ? text[position + ahead] : '\0';
  }
  Span here() const { return {source, start, position}; }
  void add(Token::Kind kind) {
    tokens.push_back({kind, here(), std::string(here().text())});
  }
  template <typename Predicate>
  void skipWhile(Predicate holds) {
    while (position < text.size() && holds(peek()))
      ++position;
  }

  void lexToken();
  void lexNumber();
  void lexString();
  char lexEscape();
  void lexSymbol();
  void matchBracket(char bracket);
  [[noreturn]] void refuseCharacter();

  std::shared_ptr<const Source> source;
  std::string_view text;
  size_t start = 0;
  size_t position = 0;
  std::vector<Token> tokens;
  /// The brackets that are not yet closed.
  std::vector<Span> open;
};
} // namespace

void Lexer::lexToken() {
  constexpr std::string_view noBreakSpace = "\u00A0";
  char c = peek();
  bool followsName = position > 0 && continuesName(text[position - 1]);
  if (c == ' ' || c == '\t') {
    ++position;
  } else if (text.substr(position).starts_with(noBreakSpace)) {
    position += noBreakSpace.size();
  } else if (c == '#') {
    skipWhile([](char c) { return !isOneOf(c, "\r\n"); });
  } else if (isOneOf(c, "\r\n")) {
    ++position;
    if (open.empty() || open.back().text() == "{")
      add(Token::Kind::Newline);
  } else if (startsName(c)) {
    skipWhile(continuesName);
    skipWhile([](char c) { return c == '\''; });
    add(Token::Kind::Name);
  } else if (isDigit(c) || (c == '.' && isDigit(peek(1)) && !followsName)) {
    lexNumber();
  } else if (c == '"') {
    lexString();
  } else {
    lexSymbol();
  }
}

void Lexer::lexNumber() {
  auto skipDigits = [&] {
    skipWhile(
        [&](char c) { return isDigit(c) || (c == '_' && isDigit(peek(1))); });
  };
  auto exponentAt = [&](size_t ahead) {
    return isOneOf(peek(ahead), "eE") &&
           isDigit(peek(ahead + (isOneOf(peek(ahead + 1), "+-") ? 2 : 1)));
  };
  skipDigits();
  // In `layers.0.mlp`, the second dot is not a decimal point.
  if (peek() == '.' && (!startsName(peek(1)) || exponentAt(1))) {
    ++position;
    skipDigits();
  }
  if (exponentAt(0)) {
    position += 2;
    skipDigits();
  }
  add(Token::Kind::Number);
  std::erase(tokens.back().text, '_');
}

void Lexer::lexString() {
  std::string value;
  ++position;
  while (peek() != '"') {
    if (position == text.size() || isOneOf(peek(), "\r\n"))
      refuseAt(here(), "this string has no closing quote");
    value += peek() == '\\' ? lexEscape() : text[position++];
  }
  ++position;
  tokens.push_back({Token::Kind::String, here(), std::move(value)});
}

char Lexer::lexEscape() {
  constexpr std::string_view written = "nrt\"\\";
  constexpr std::string_view meant = "\n\r\t\"\\";
  size_t index = written.find(peek(1));
  if (index == std::string_view::npos)
    refuseAt({source, position, position + 1},
             R"(unknown escape; a string knows \n, \r, \t, \" and, for a )"
             R"(backslash, \\)");
  position += 2;
  return meant[index];
}

void Lexer::lexSymbol() {
  for (std::string_view symbol :
       {"...", "->", "**", "//", "==", "!=", "<=", ">="}) {
    if (!text.substr(position).starts_with(symbol))
      continue;
    position += symbol.size();
    return add(Token::Kind::Symbol);
  }
  char c = text[position++];
  if (!isOneOf(c, "()[]{},:.=+-*/%<>|"))
    refuseCharacter();
  matchBracket(c);
  add(Token::Kind::Symbol);
}

void Lexer::matchBracket(char bracket) {
  constexpr std::string_view openers = "([{";
  constexpr std::string_view closers = ")]}";
  if (isOneOf(bracket, openers))
    return open.push_back(here());
  if (!isOneOf(bracket, closers))
    return;
  if (open.empty())
    refuseAt(here(), "this '{}' closes nothing", bracket);
  if (open.back().text()[0] != openers[closers.find(bracket)])
    refuseAt(open.back(), "this '{}' is never closed", open.back().text());
  open.pop_back();
}

/// The character itself, or its number if it would show as nothing or a space.
static std::string nameCharacter(std::string_view character) {
  int32_t codePoint = 0;
  utf8proc_iterate(reinterpret_cast<const uint8_t *>(character.data()),
                   std::ssize(character), &codePoint);
  bool isBlank = utf8proc_charwidth(codePoint) == 0 ||
                 utf8proc_category(codePoint) == UTF8PROC_CATEGORY_ZS;
  return isBlank
             ? fmt::format("U+{:04X}, which is invisible; delete it", codePoint)
             : std::string(character);
}

void Lexer::refuseCharacter() {
  skipWhile(isContinuationByte);
  std::string_view found = here().text();
  std::string_view cure;
  if (found == "'" || found == "\u201C" || found == "\u201D")
    cure = "; put a string between plain double quotes";
  else if (found == ";")
    cure = "; part entries with commas or line ends";
  else if (found == "$")
    cure = R"(; read a variable with env("NAME", default))";
  else if (found == "~" || found == "\\")
    cure = "; put a path between double quotes";
  else if (found == "^")
    cure = "; a power is written **";
  else if (found == "@")
    cure = "; a product is written dot(x, y, over axis)";
  refuseAt(here(), "unexpected character {}{}", nameCharacter(found), cure);
}

std::vector<Token> tokenize(const std::shared_ptr<const Source> &source) {
  constexpr size_t maxBytes = 4 << 20;
  if (source->text.size() > maxBytes)
    refuse("{}: is larger than {} MiB, the limit for a recipe; check that it "
           "is the right file",
           source->name.empty() ? "a value" : source->name, maxBytes >> 20);
  return Lexer(source).run();
}

} // namespace ftc::syntax
