//===- ExpressionParser.cpp - Jinja's expressions -------------------------===//

#include "formats/jinja/ExpressionParser.h"

#include "formats/jinja/Builtins.h"

namespace ftc::jinja {

/// From the loosest to the tightest. All associate to the left, `**` too.
static const std::vector<std::vector<std::string_view>> operatorLevels = {
    {"or"},     {"and"}, {"==", "!=", "<", "<=", ">", ">=", "in"},
    {"+", "-"}, {"~"},   {"*", "/", "//", "%"},
    {"**"}};
constexpr size_t comparisonLevel = 2;

static void checkNesting(size_t depth) {
  if (depth > maxNesting)
    throw Problem("the template is nested too deeply");
}

ExpressionParser::Descent::Descent(ExpressionParser &parser)
    : depth(parser.depth) {
  checkNesting(++depth);
}

void ExpressionParser::adopt(Node &parent, Node child) {
  parent.height = std::max(parent.height, child.height + 1);
  checkNesting(parent.height);
  parent.children.push_back(std::move(child));
}

Node ExpressionParser::makeLiteral(Value value) const {
  return {.form = Form::Literal, .line = line, .literal = std::move(value)};
}

const Token &ExpressionParser::next() {
  const Token &token = peek();
  line = token.line;
  tokens = tokens.subspan(tokens.size() > 1);
  return token;
}

bool ExpressionParser::consume(std::string_view spelling) {
  if (peek().spelling != spelling)
    return false;
  next();
  return true;
}

void ExpressionParser::rejectToken(std::string_view expected) {
  throw Problem("expected " + std::string(expected) + ", but found " +
                next().spelling);
}

void ExpressionParser::expect(std::string_view spelling) {
  if (!consume(spelling))
    rejectToken(spelling);
}

std::string ExpressionParser::expectName() {
  if (peek().type != Token::Type::Name)
    rejectToken("a name");
  return next().spelling;
}

void ExpressionParser::parseList(std::string_view close,
                                 const std::function<void()> &parseItem) {
  while (!consume(close)) {
    parseItem();
    if (!consume(","))
      return expect(close);
  }
}

Node ExpressionParser::parseTuple() {
  Node first = parseExpression();
  if (peek().spelling != ",")
    return first;
  Node tuple = make(Form::Tuple, "", std::move(first));
  while (consume(",") && peek().spelling != ")" &&
         peek().type != Token::Type::Close)
    adopt(tuple, parseExpression());
  return tuple;
}

Node ExpressionParser::parseExpression() {
  Descent descent(*this);
  Node node = parseOperators();
  while (consume("if")) {
    node = make(Form::Conditional, "", parseOperators(), std::move(node));
    adopt(node, consume("else") ? parseExpression() : makeLiteral({}));
  }
  return node;
}

std::optional<std::string> ExpressionParser::consumeOperator(size_t level) {
  if (level == comparisonLevel && peek(1).spelling == "in" && consume("not"))
    return "not " + next().spelling;
  if (std::ranges::count(operatorLevels[level], peek().spelling))
    return next().spelling;
  return std::nullopt;
}

Node ExpressionParser::parseOperators(size_t level) {
  if (level == operatorLevels.size())
    return parseUnary();
  if (level == comparisonLevel && consume("not")) {
    Descent descent(*this);
    return make(Form::Not, "", parseOperators(level));
  }
  Node node = parseOperators(level + 1);
  for (bool isFirst = true; auto name = consumeOperator(level);
       isFirst = false) {
    Node right = parseOperators(level + 1);
    if (isFirst || level != comparisonLevel) {
      node = make(Form::Binary, *name, std::move(node), std::move(right));
      continue;
    }
    // a < b < c  ->  a < b and b < c
    if (node.name == "and")
      throw Problem("a chain of three comparisons isn't implemented");
    Node second = make(Form::Binary, *name, node.children[1], std::move(right));
    node = make(Form::Binary, "and", std::move(node), std::move(second));
  }
  return node;
}

Node ExpressionParser::parseUnary(bool takesFilters) {
  Descent descent(*this);
  Node node;
  if (peek().spelling == "-" || peek().spelling == "+") {
    Node sign = makeLiteral(Value::integer(next().spelling == "-" ? -1 : 1));
    node = make(Form::Binary, "*", parseUnary(false), std::move(sign));
  } else {
    node = parsePostfix(parsePrimary());
  }
  while (takesFilters) {
    if (consume("|"))
      node = parseFilter(std::move(node));
    else if (consume("is"))
      node = parseTest(std::move(node));
    else
      break;
  }
  return node;
}

Node ExpressionParser::parsePrimary() {
  if (peek().type == Token::Type::Literal) {
    Value value = next().value;
    while (value.is(Kind::String) && peek().value.is(Kind::String))
      value = applyOperator("+", value, next().value);
    return makeLiteral(value);
  }
  for (std::string_view open : {"(", "[", "{"})
    if (consume(open))
      return parseBrackets(open);
  if (peek().type != Token::Type::Name)
    rejectToken("a value");
  if (consume("true") || consume("True"))
    return makeLiteral(Value::boolean(true));
  if (consume("false") || consume("False"))
    return makeLiteral(Value::boolean(false));
  if (consume("none") || consume("None"))
    return makeLiteral(Value::none());
  return make(Form::Variable, next().spelling);
}

Node ExpressionParser::parseBrackets(std::string_view open) {
  if (open == "(") {
    Node node = peek().spelling == ")" ? make(Form::Tuple) : parseTuple();
    expect(")");
    return node;
  }
  Node node = make(open == "[" ? Form::List : Form::Dict);
  parseList(open == "[" ? "]" : "}", [&] {
    adopt(node, parseExpression());
    if (node.form == Form::List)
      return;
    expect(":");
    adopt(node, parseExpression());
  });
  return node;
}

Node ExpressionParser::parsePostfix(Node node) {
  while (true) {
    if (consume("("))
      node = parseArguments(make(Form::Call, "", std::move(node)));
    else if (consume("["))
      node = parseSubscript(std::move(node));
    else if (!consume("."))
      return node;
    else if (peek().value.is(Kind::Integer))
      node = make(Form::Item, "", std::move(node), makeLiteral(next().value));
    else
      node = make(Form::Attribute, expectName(), std::move(node));
  }
}

Node ExpressionParser::parseSubscript(Node object) {
  auto parseBound = [&] {
    bool isLeftOut = peek().spelling == ":" || peek().spelling == "]";
    return isLeftOut ? makeLiteral(Value::none()) : parseExpression();
  };
  Node node = make(Form::Item, "", std::move(object), parseBound());
  if (consume(":")) {
    node.form = Form::Slice;
    adopt(node, parseBound());
    adopt(node, consume(":") ? parseBound() : makeLiteral(Value::none()));
  }
  expect("]");
  return node;
}

Node ExpressionParser::parseArguments(Node call) {
  parseList(")", [&] {
    for (const char *stars : {"*", "**"})
      if (consume(stars))
        return adopt(call, make(Form::Unpacked, stars, parseExpression()));
    if (peek(1).spelling != "=")
      return adopt(call, parseExpression());
    std::string name = expectName();
    next();
    adopt(call, make(Form::Keyword, name, parseExpression()));
  });
  return call;
}

Node ExpressionParser::parseFilter(Node operand) {
  Node node = make(Form::Filter, expectName(), std::move(operand));
  return consume("(") ? parseArguments(std::move(node)) : std::move(node);
}

Node ExpressionParser::parseTest(Node operand) {
  bool isNegated = consume("not");
  Node node = make(Form::Test, expectName(), std::move(operand));
  const std::string &word = peek().spelling;
  bool hasBareArgument =
      peek().type == Token::Type::Name
          ? word != "else" && word != "or" && word != "and"
          : peek().type == Token::Type::Literal || word == "[" || word == "{";
  if (consume("("))
    node = parseArguments(std::move(node));
  else if (hasBareArgument)
    adopt(node, parsePostfix(parsePrimary()));
  return isNegated ? make(Form::Not, "", std::move(node)) : std::move(node);
}

} // namespace ftc::jinja
