//===- Lexer.h - Splits recipe text into tokens ---------------------------===//

#ifndef FTC_SUPPORT_SYNTAX_LEXER_H
#define FTC_SUPPORT_SYNTAX_LEXER_H

#include "support/syntax/Source.h"

#include <vector>

namespace ftc::syntax {

struct Token {
  enum class Kind { Name, Number, String, Symbol, Newline, End };
  Kind kind;
  Span span;
  /// A string's has its escapes resolved.
  std::string text;
};

/// Whether a recipe can spell `text` as a name.
bool isName(std::string_view text);

/// The last token is `End`. Line ends inside `(…)` and `[…]` yield no token.
std::vector<Token> tokenize(const std::shared_ptr<const Source> &source);

} // namespace ftc::syntax

#endif // FTC_SUPPORT_SYNTAX_LEXER_H
