//===- ExpressionParser.h - Jinja's expressions ---------------------------===//

#ifndef FTC_FORMATS_JINJA_EXPRESSIONPARSER_H
#define FTC_FORMATS_JINJA_EXPRESSIONPARSER_H

#include "formats/jinja/Parser.h"

#include <functional>

namespace ftc::jinja {

class ExpressionParser {
public:
  ExpressionParser(std::span<const Token> tokens, size_t &line)
      : tokens(tokens), line(line) {}

protected:
  /// An expression, or several parted by commas.
  Node parseTuple();
  Node parseExpression();
  /// Operators of `level` and those that bind more tightly; no `x if y`.
  Node parseOperators(size_t level = 0);
  /// What follows a `|`.
  Node parseFilter(Node operand);
  /// Items parted by commas, up to and with `close`.
  void parseList(std::string_view close,
                 const std::function<void()> &parseItem);

  const Token &peek(size_t ahead = 0) const {
    return tokens[std::min(ahead, tokens.size() - 1)];
  }
  const Token &next();
  bool consume(std::string_view spelling);
  void expect(std::string_view spelling);
  std::string expectName();

  template <typename... Children>
  Node make(Form form, std::string name = "", Children... children) const {
    Node node{form, line, std::move(name)};
    (adopt(node, std::move(children)), ...);
    return node;
  }
  Node makeLiteral(Value value) const;
  static void adopt(Node &parent, Node child);

  /// Bounds the parser's own recursion.
  struct Descent {
    explicit Descent(ExpressionParser &parser);
    ~Descent() { --depth; }
    size_t &depth;
  };

private:
  [[noreturn]] void rejectToken(std::string_view expected);
  std::optional<std::string> consumeOperator(size_t level);
  Node parseUnary(bool takesFilters = true);
  Node parsePrimary();
  Node parseBrackets(std::string_view open);
  Node parsePostfix(Node node);
  Node parseSubscript(Node object);
  Node parseTest(Node operand);
  Node parseArguments(Node call);

  std::span<const Token> tokens;
  size_t &line;
  size_t depth = 0;
};

} // namespace ftc::jinja

#endif // FTC_FORMATS_JINJA_EXPRESSIONPARSER_H
