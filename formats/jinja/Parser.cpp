//===- Parser.cpp - The tree of a template --------------------------------===//

#include "formats/jinja/Parser.h"

#include "formats/jinja/ExpressionParser.h"

namespace ftc::jinja {
namespace {
class StatementParser : ExpressionParser {
public:
  using ExpressionParser::ExpressionParser;

  /// Stops before the name of a tag in `ends`, or at the end if there are none.
  Node parseBlock(std::initializer_list<std::string_view> ends);

private:
  Node parseBody(std::string_view end);
  Node parseStatement();
  Node parseIf();
  Node parseFor();
  Node parseSet();
  Node parseMacro();
  Node parseFilteredBody(std::string_view end, bool startsWithName);
  Node parseTarget();

  /// How many loops a `break` here could leave.
  size_t loops = 0;
};
} // namespace

Node StatementParser::parseBlock(std::initializer_list<std::string_view> ends) {
  Descent descent(*this);
  Node block = make(Form::Block);
  while (peek().type != Token::Type::End) {
    const Token &token = next();
    if (token.type == Token::Type::Data) {
      adopt(block, make(Form::Output, "", makeLiteral(token.value)));
      continue;
    }
    if (token.type == Token::Type::OpenOutput) {
      adopt(block, make(Form::Output, "", parseTuple()));
      expect("}}");
      continue;
    }
    if (std::ranges::count(ends, peek().spelling))
      return block;
    adopt(block, parseStatement());
    expect("%}");
  }
  if (ends.size() > 0)
    expect(*std::rbegin(ends));
  return block;
}

/// From the `%}` of an opening tag to the name of its closing one.
Node StatementParser::parseBody(std::string_view end) {
  expect("%}");
  size_t outerLoops = std::exchange(loops, 0);
  Node body = parseBlock({end});
  loops = outerLoops;
  next();
  return body;
}

Node StatementParser::parseStatement() {
  std::string name = expectName();
  if (name == "if")
    return parseIf();
  if (name == "for")
    return parseFor();
  if (name == "set")
    return parseSet();
  if (name == "macro")
    return parseMacro();
  if (name == "filter")
    return make(Form::Output, "", parseFilteredBody("endfilter", true));
  if (name == "generation")
    return make(Form::Generation, "", parseBody("endgeneration"));
  if ((name == "break" || name == "continue") && loops > 0)
    return make(name == "break" ? Form::Break : Form::Continue);
  bool isMisplaced = name.starts_with("end") || name.starts_with("el") ||
                     name == "break" || name == "continue";
  throw Problem("the tag '" + name +
                (isMisplaced ? "' is out of place" : "' isn't implemented"));
}

Node StatementParser::parseIf() {
  Node node = make(Form::If);
  for (std::string tag = "if"; tag != "endif"; tag = next().spelling) {
    adopt(node, tag == "else" ? makeLiteral(Value::boolean(true))
                              : parseExpression());
    expect("%}");
    adopt(node, tag == "else" ? parseBlock({"endif"})
                              : parseBlock({"elif", "else", "endif"}));
  }
  return node;
}

Node StatementParser::parseTarget() {
  Descent descent(*this);
  Node tuple = make(Form::Tuple);
  do {
    bool isNested = consume("(");
    adopt(tuple, isNested ? parseTarget() : make(Form::Variable, expectName()));
    if (isNested)
      expect(")");
  } while (consume(","));
  return std::move(tuple.children.size() > 1 ? tuple : tuple.children[0]);
}

Node StatementParser::parseFor() {
  Node node = make(Form::For, "", parseTarget());
  expect("in");
  adopt(node, parseOperators());
  adopt(node,
        consume("if") ? parseExpression() : makeLiteral(Value::boolean(true)));
  if (consume("recursive"))
    throw Problem("recursive loops aren't implemented");
  expect("%}");
  ++loops;
  adopt(node, parseBlock({"else", "endfor"}));
  --loops;
  adopt(node,
        next().spelling == "else" ? parseBody("endfor") : make(Form::Block));
  return node;
}

/// Filters, and then the body whose output they apply to.
Node StatementParser::parseFilteredBody(std::string_view end,
                                        bool startsWithName) {
  Node value = make(Form::Capture);
  while (std::exchange(startsWithName, false) || consume("|"))
    value = parseFilter(std::move(value));
  Node body = parseBody(end);
  Node *inner = &value;
  for (; inner->form != Form::Capture; inner = &inner->children[0])
    inner->height += body.height;
  adopt(*inner, std::move(body));
  return value;
}

Node StatementParser::parseSet() {
  Node target = parseTarget();
  if (target.form == Form::Variable && consume("."))
    target = make(Form::Attribute, expectName(), std::move(target));
  Node node = make(Form::Set, "", std::move(target));
  adopt(node, consume("=") ? parseTuple() : parseFilteredBody("endset", false));
  return node;
}

Node StatementParser::parseMacro() {
  Node node = make(Form::Macro, expectName());
  expect("(");
  parseList(")", [&] {
    Node parameter = make(Form::Keyword, expectName());
    if (consume("="))
      adopt(parameter, parseExpression());
    adopt(node, std::move(parameter));
  });
  adopt(node, parseBody("endmacro"));
  return node;
}

Node parse(std::span<const Token> tokens, size_t &line) {
  return StatementParser(tokens, line).parseBlock({});
}

} // namespace ftc::jinja
