//===- ExprParser.cpp - Parses expressions --------------------------------===//

#include "support/syntax/ExprParser.h"

#include <map>

namespace ftc::syntax {

namespace {
enum Precedence { Or = 1, And, Not, Comparison, Sum, Product, Negation, Power };
} // namespace

/// Zero for a token that is no binary operator.
static int getPrecedence(const Token &token) {
  static const std::map<std::string_view, Precedence> table = {
      {"or", Or},         {"and", And},       {"==", Comparison},
      {"!=", Comparison}, {"<", Comparison},  {"<=", Comparison},
      {">", Comparison},  {">=", Comparison}, {"in", Comparison},
      {"+", Sum},         {"-", Sum},         {"*", Product},
      {"/", Product},     {"//", Product},    {"%", Product},
      {"**", Power}};
  auto found = table.find(token.text);
  return token.kind == Token::Kind::String || found == table.end()
             ? 0
             : found->second;
}

template <typename... Operands>
static Expr makeExpr(Expr::Kind kind, Span span, std::string text,
                     Operands... operands) {
  Expr expr{kind, std::move(span), std::move(text)};
  (expr.operands.push_back(std::move(operands)), ...);
  return expr;
}

void ExprParser::NestingGuard::deepen() {
  constexpr unsigned deepest = 100;
  if (++parser.depth > deepest)
    refuseAt(parser.peek().span, "this is nested too deeply; name its parts");
}

const Token &ExprParser::peek(size_t ahead) const {
  return tokens[std::min(position + ahead, tokens.size() - 1)];
}

const Token &ExprParser::next() {
  const Token &token = peek();
  position += token.kind != Token::Kind::End;
  return token;
}

bool ExprParser::at(std::string_view text, size_t ahead) const {
  return peek(ahead).kind != Token::Kind::String && peek(ahead).text == text;
}

bool ExprParser::accept(std::string_view text) {
  if (!at(text))
    return false;
  next();
  return true;
}

void ExprParser::expect(std::string_view text) {
  if (!accept(text))
    refuseToken(fmt::format("'{}'", text));
}

const Token &ExprParser::expect(Token::Kind kind, std::string_view what) {
  if (peek().kind != kind)
    refuseToken(what);
  return next();
}

bool ExprParser::skipNewlines() {
  size_t before = position;
  while (peek().kind == Token::Kind::Newline)
    next();
  return position != before;
}

Span ExprParser::since(const Span &first) const {
  return first.through(tokens[position - 1].span);
}

void ExprParser::refuseToken(std::string_view expected) const {
  const Token &token = peek();
  if (token.kind == Token::Kind::End || token.kind == Token::Kind::Newline)
    refuseAt(token.span, "expected {} before the end of the line", expected);
  refuseAt(token.span, "expected {}, found '{}'{}", expected, token.span.text(),
           at("//")             ? "; a comment starts with #"
           : at("/") || at(".") ? "; put a path between double quotes"
                                : "");
}

Expr ExprParser::parseText(std::string text) {
  ExprParser parser(std::make_shared<Source>(Source{"", std::move(text)}));
  Expr expr = parser.parseExpr();
  parser.skipNewlines();
  parser.expect(Token::Kind::End, "the end of the value");
  return expr;
}

Expr ExprParser::parseExpr() {
  NestingGuard guard(*this);
  guard.deepen();
  Span first = peek().span;
  Expr value = parseOperators(Or);
  if (accept("->")) {
    Expr target = parseOperators(Or);
    return makeExpr(Expr::Kind::Arrow, since(first), "", std::move(value),
                    std::move(target));
  }
  if (!accept("if"))
    return value;
  Expr condition = parseOperators(Or);
  expect("else");
  Expr otherwise = parseExpr();
  return makeExpr(Expr::Kind::Conditional, since(first), "",
                  std::move(condition), std::move(value), std::move(otherwise));
}

Expr ExprParser::parseOperators(int loosest) {
  NestingGuard guard(*this);
  Span first = peek().span;
  Expr left;
  if (at("-") || at("not")) {
    guard.deepen();
    std::string op = next().text;
    Expr operand = parseOperators(op == "-" ? Negation : Not);
    left = makeExpr(Expr::Kind::Operator, since(first), op, std::move(operand));
  } else {
    left = parsePostfix();
  }
  int previous = 0;
  for (int level = 0; (level = getPrecedence(peek())) >= loosest;) {
    if (level == Comparison && previous == Comparison)
      refuseAt(peek().span, "comparisons don't chain; join them with 'and'");
    previous = level;
    guard.deepen();
    std::string op = next().text;
    skipNewlines();
    Expr right = parseOperators(level == Power ? Negation : level + 1);
    left = makeExpr(Expr::Kind::Operator, since(first), op, std::move(left),
                    std::move(right));
  }
  return left;
}

Expr ExprParser::parsePostfix() {
  NestingGuard guard(*this);
  Span first = peek().span;
  Expr expr = parsePrimary();
  while (true) {
    if (accept(".")) {
      std::string name = peek().kind == Token::Kind::Number
                             ? next().text
                             : expect(Token::Kind::Name, "a name").text;
      expr = makeExpr(Expr::Kind::Member, {}, name, std::move(expr));
    } else if (accept("[")) {
      Expr index = parseExpr();
      expect("]");
      expr = makeExpr(Expr::Kind::Index, {}, "", std::move(expr),
                      std::move(index));
    } else if (accept("(")) {
      expr = makeExpr(Expr::Kind::Call, {}, "", std::move(expr));
      while (!accept(")")) {
        expr.operands.push_back(parseArgument());
        if (!accept(",") && !at(")"))
          refuseToken("',' or ')'");
      }
    } else {
      return expr;
    }
    expr.span = since(first);
    guard.deepen();
  }
}

Expr ExprParser::parsePrimary() {
  const Token &token = peek();
  if (token.kind == Token::Kind::Number)
    return parseNumber();
  if (token.kind == Token::Kind::String)
    return makeExpr(Expr::Kind::String, token.span, next().text);
  if (token.kind == Token::Kind::Name)
    return makeExpr(Expr::Kind::Name, token.span, next().text);
  if (accept("..."))
    return makeExpr(Expr::Kind::Ellipsis, token.span, "");
  if (at("{"))
    return parseMap();
  if (accept("(")) {
    Expr inner = parseExpr();
    if (at(","))
      refuseAt(token.span, "a list has square brackets, as in [1, 2]");
    expect(")");
    inner.span = since(token.span);
    return inner;
  }
  if (!accept("["))
    refuseToken("a value");
  Expr list{Expr::Kind::List};
  while (!accept("]")) {
    list.operands.push_back(parseExpr());
    if (!accept(",") && !at("]"))
      refuseToken("',' or ']'");
  }
  list.span = since(token.span);
  return list;
}

Expr ExprParser::parseNumber() {
  const Token &digits = next();
  Expr number = makeExpr(Expr::Kind::Number, digits.span, digits.text);
  bool operandFollows = peek(1).kind == Token::Kind::Name ||
                        peek(1).kind == Token::Kind::Number || at("(", 1);
  bool isPercent = at("%") && !operandFollows;
  bool isUnit = peek().kind == Token::Kind::Name && !getPrecedence(peek()) &&
                !at("if") && !at("else") && !at("=", 1);
  if (isPercent || isUnit)
    number.unit = next().text;
  number.span = since(digits.span);
  return number;
}

Expr ExprParser::parseArgument() {
  if (at("=", 1))
    return parseNamed();
  Span first = peek().span;
  if (!accept("over"))
    return parseExpr();
  Expr over{Expr::Kind::Over};
  over.operands.push_back(parseExpr());
  while (at(",") && !at(")", 1) && !at("=", 2)) {
    next();
    over.operands.push_back(parseExpr());
  }
  over.span = since(first);
  return over;
}

Expr ExprParser::parseNamed() {
  if (peek().kind == Token::Kind::String) {
    bool isName = std::ranges::all_of(peek().text, [](unsigned char c) {
      return std::isalnum(c) || c == '_';
    });
    refuseAt(peek().span, "a key has no quotes; write {} = VALUE",
             isName ? peek().text : "a name of ASCII letters, digits and _");
  }
  if (peek().kind == Token::Kind::Number && position > 1 &&
      tokens[position - 2].kind == Token::Kind::Number)
    refuseAt(tokens[position - 2].span.through(peek().span),
             "a comma ends an entry; write a number as 1000 or 0.001, and a "
             "list as [1, 2]");
  const Token &name = expect(Token::Kind::Name, "a key");
  if (at("{", 1) && peek().kind == Token::Kind::Name)
    refuseAt(name.span, "sections don't nest; close the one above with '}}'");
  if (at(":"))
    refuseAt(peek().span, "expected '=', found ':'; write {} = VALUE",
             name.text);
  expect("=");
  return makeExpr(Expr::Kind::Named, name.span, name.text, parseExpr());
}

Expr ExprParser::parseMap() {
  Span first = peek().span;
  expect("{");
  Expr map{Expr::Kind::Map};
  std::map<std::string, Span> keys;
  skipNewlines();
  while (!accept("}")) {
    Expr entry = parseNamed();
    if (auto [earlier, isNew] = keys.emplace(entry.text, entry.span); !isNew)
      refuseAt(entry.span, "'{}' is already set on line {}", entry.text,
               earlier->second.line());
    map.operands.push_back(std::move(entry));
    bool parted = accept(",");
    if (!skipNewlines() && !parted && !at("}"))
      refuseToken("',' or a new line");
  }
  map.span = since(first);
  return map;
}

} // namespace ftc::syntax
