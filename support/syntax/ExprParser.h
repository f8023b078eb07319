//===- ExprParser.h - Parses expressions ----------------------------------===//

#ifndef FTC_SUPPORT_SYNTAX_EXPRPARSER_H
#define FTC_SUPPORT_SYNTAX_EXPRPARSER_H

#include "support/syntax/Expr.h"
#include "support/syntax/Lexer.h"

namespace ftc::syntax {

/// A cursor over a source's tokens. The parser of whole recipes extends it.
class ExprParser {
public:
  explicit ExprParser(const std::shared_ptr<const Source> &source)
      : tokens(tokenize(source)) {}

  /// Parses a source that holds one expression and nothing else.
  static Expr parseText(std::string text);

protected:
  Expr parseExpr();
  Expr parseMap();

  const Token &peek(size_t ahead = 0) const;
  const Token &next();
  /// Whether a token is this symbol or name.
  bool at(std::string_view text, size_t ahead = 0) const;
  bool accept(std::string_view text);
  void expect(std::string_view text);
  const Token &expect(Token::Kind kind, std::string_view what);
  bool skipNewlines();
  /// From `first` through the last token read.
  Span since(const Span &first) const;
  [[noreturn]] void refuseToken(std::string_view expected) const;

  /// Keeps the parser, and whatever walks its tree, within the stack.
  class NestingGuard {
  public:
    explicit NestingGuard(ExprParser &parser)
        : parser(parser), outerDepth(parser.depth) {}
    ~NestingGuard() { parser.depth = outerDepth; }
    void deepen();

  private:
    ExprParser &parser;
    unsigned outerDepth;
  };

private:
  Expr parseOperators(int loosest);
  Expr parsePostfix();
  Expr parsePrimary();
  Expr parseNumber();
  Expr parseArgument();
  Expr parseNamed();

  std::vector<Token> tokens;
  size_t position = 0;
  unsigned depth = 0;
};

} // namespace ftc::syntax

#endif // FTC_SUPPORT_SYNTAX_EXPRPARSER_H
