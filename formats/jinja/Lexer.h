//===- Lexer.h - A template's text and the tokens of its tags -------------===//

#ifndef FTC_FORMATS_JINJA_LEXER_H
#define FTC_FORMATS_JINJA_LEXER_H

#include "formats/jinja/Value.h"

namespace ftc::jinja {

struct Token {
  enum class Type {
    /// Text between tags, with white space control applied.
    Data,
    /// `{{`, `{%`, and the end of either.
    OpenOutput,
    OpenStatement,
    Close,
    /// A name, a keyword or an operator.
    Name,
    Sign,
    Literal,
    End,
  };

  Type type;
  size_t line;
  std::string spelling;
  Value value;
};

/// As Jinja does with `trim_blocks` and `lstrip_blocks`. `line` follows the
/// work, so it says where a `Problem` arose.
std::vector<Token> lex(std::string_view source, size_t &line);

} // namespace ftc::jinja

#endif // FTC_FORMATS_JINJA_LEXER_H
