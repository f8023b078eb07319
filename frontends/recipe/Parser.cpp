//===- Parser.cpp - Parses imports, sections and definitions --------------===//

#include "frontends/recipe/Ast.h"
#include "support/Suggest.h"
#include "support/syntax/ExprParser.h"

namespace ftc::recipe {

using syntax::refuseAt;

/// In the order of `Definition::Kind`.
static constexpr std::array<std::string_view, 6> definitionKinds = {
    "function", "layer", "model", "loss", "optimizer", "schedule"};

std::string_view nameOf(Definition::Kind kind) {
  return definitionKinds[static_cast<size_t>(kind)];
}

namespace {
class Parser : syntax::ExprParser {
public:
  using ExprParser::ExprParser;

  File parseFile();
  Signature parseSignature();

private:
  void refuseOtherFormats() const;
  Section parseSection();
  Definition parseDefinition();
  Argument parseDeclaredArgument();
  Key parseConstraint();

  std::vector<Statement> parseBlock();
  void parseStatement(std::vector<Statement> &block);
  Statement parseKeywordStatement();
  void parseUse(Statement &statement);
  void parseIf(Statement &statement);
  void requirePlace(const Token &keyword,
                    std::initializer_list<Definition::Kind> allowed) const;

  const Token &parseName() { return expect(Token::Kind::Name, "a name"); }
  std::vector<Token> parseNames();
  std::vector<Expr> parseExprs();
  Expr parseExprAfter(std::string_view symbol) {
    expect(symbol);
    return parseExpr();
  }

  Definition::Kind enclosing = Definition::Kind::Function;
};
} // namespace

File Parser::parseFile() {
  File file;
  for (skipNewlines(); peek().kind != Token::Kind::End; skipNewlines()) {
    refuseOtherFormats();
    if (accept("import"))
      file.imports.push_back(expect(Token::Kind::String, "a quoted file name"));
    else if (accept("def"))
      file.definitions.push_back(parseDefinition());
    else
      file.sections.push_back(parseSection());
  }
  return file;
}

/// Refuses the start of a section in a format that other trainers use.
void Parser::refuseOtherFormats() const {
  bool isPython = (at("from") && peek(1).kind == Token::Kind::Name) ||
                  (at("import") && peek(1).kind == Token::Kind::Name &&
                   !at("/", 2) && !at("ftc", 3));
  std::string_view format = at("{")      ? "JSON"
                            : at("[")    ? "TOML"
                            : at(":", 1) ? "YAML"
                            : isPython   ? "Python"
                                         : "";
  if (!format.empty())
    refuseAt(peek().span,
             "a recipe is not {}, but sections such as train {{ batch = 8 }}; "
             "`ftc init sft` writes one to start from",
             format);
}

Section Parser::parseSection() {
  Section section{expect(Token::Kind::Name, "a section, 'def' or 'import'")};
  const std::string &name = section.name.text;
  bool hasKinds = std::ranges::count(definitionKinds, name) || name == "data";
  size_t skipped = at("=");
  if (name == "model" && peek(skipped).kind == Token::Kind::String)
    refuseAt(peek(skipped).span,
             "name the model with a key: model causal_lm {{ from = {} }}",
             peek(skipped).span.text());
  if (at("=") && (hasKinds || at("{", 1)))
    refuseAt(peek().span, "a section has no '='; write {} {}{{ ... }}", name,
             !hasKinds                           ? ""
             : peek(1).kind == Token::Kind::Name ? peek(1).text + " "
                                                 : "KIND ");
  if (at("=") || at("."))
    refuseAt(section.name.span, "keys go between a section's braces, as in "
                                "train {{ batch = 8 }}");
  if (peek().kind == Token::Kind::Name)
    section.kind = next();
  Span header = since(section.name.span);
  skipNewlines();
  if (!at("{"))
    refuseAt(header,
             "a section needs braces, even with no keys: {} {{ key = value }}",
             header.text());
  section.entries = parseMap().operands;
  return section;
}

Definition Parser::parseDefinition() {
  Definition definition;
  if (peek(1).kind == Token::Kind::Name) {
    const Token &word = parseName();
    const auto *found = std::ranges::find(definitionKinds, word.text);
    if (found == definitionKinds.end())
      refuseAt(word.span, "unknown kind of definition '{}'{}", word.text,
               didYouMean(word.text,
                          {definitionKinds.begin(), definitionKinds.end()}));
    definition.kind = Definition::Kind(found - definitionKinds.begin());
  }
  enclosing = definition.kind;
  definition.span = peek().span;
  definition.name = parseName().text;
  definition.arguments = parseSignature();
  definition.body = parseBlock();
  definition.extent = since(definition.span);
  return definition;
}

Signature Parser::parseSignature() {
  constexpr size_t mostArguments = 1000;
  Signature signature;
  expect("(");
  while (!accept(")")) {
    Argument argument = parseDeclaredArgument();
    if (signature.size() == mostArguments)
      refuseAt(argument.span,
               "a definition has at most {} arguments; pass a map",
               mostArguments);
    if (std::ranges::count(signature, argument.name, &Argument::name))
      refuseAt(argument.span, "there is already an argument '{}'",
               argument.name);
    signature.push_back(std::move(argument));
    if (!accept(",") && !at(")"))
      refuseToken("',' or ')'");
  }
  return signature;
}

Argument Parser::parseDeclaredArgument() {
  Argument argument;
  if (accept("over"))
    argument.form = Argument::Form::Over;
  argument.span = peek().span;
  argument.name = parseName().text;
  if (accept("->")) {
    argument.form = Argument::Form::Arrow;
    argument.target = parseName().text;
  } else if (accept(":")) {
    if (at("["))
      argument.shape = parseExpr();
    else
      argument.accepts = parseConstraint();
  }
  if (accept("="))
    argument.fallback = parseExpr();
  bool isOptional = argument.fallback && argument.fallback->text == "none";
  if (isOptional && argument.accepts.type != KeyType::Word)
    argument.accepts.words.insert(argument.accepts.words.begin(), "none");
  return argument;
}

Key Parser::parseConstraint() {
  if (at("|", 1)) {
    Key choice{.type = KeyType::Word};
    do
      choice.words.push_back(parseName().text);
    while (accept("|"));
    if (std::erase(choice.words, "source"))
      choice.type = KeyType::ModelSource;
    return choice;
  }
  static const Key constraints[] = {
      {"number", KeyType::Number},
      {"non_negative", KeyType::Number, "", KeyRange::NonNegative},
      {"positive", KeyType::Number, "", KeyRange::Positive},
      {"fraction", KeyType::Number, "", KeyRange::Fraction},
      {"below_one", KeyType::Number, "", KeyRange::BelowOne},
      {"count", KeyType::Integer, "", KeyRange::Positive},
      {"steps", KeyType::StepsOrFraction},
      {"source", KeyType::ModelSource},
      {"map", KeyType::Map}};
  const Token &word = parseName();
  std::vector<std::string> names;
  for (const Key &constraint : constraints) {
    if (constraint.name == word.text)
      return constraint;
    names.push_back(constraint.name);
  }
  refuseAt(word.span, "expected a shape, choices such as a | b, or one of {}",
           quotedList(names));
}

std::vector<Token> Parser::parseNames() {
  std::vector<Token> names{parseName()};
  while (accept(","))
    names.push_back(parseName());
  return names;
}

std::vector<Expr> Parser::parseExprs() {
  std::vector<Expr> exprs{parseExpr()};
  while (accept(",")) {
    skipNewlines();
    exprs.push_back(parseExpr());
  }
  return exprs;
}

std::vector<Statement> Parser::parseBlock() {
  NestingGuard guard(*this);
  guard.deepen();
  std::vector<Statement> block;
  skipNewlines();
  expect("{");
  skipNewlines();
  while (!accept("}")) {
    parseStatement(block);
    if (!skipNewlines() && !at("}"))
      refuseToken("a new line");
  }
  return block;
}

void Parser::parseStatement(std::vector<Statement> &block) {
  bool assigns = at("=", 1) || at(",", 1);
  if (!assigns && accept("dim")) {
    do {
      const Token &name = parseName();
      block.push_back(
          {Statement::Kind::Dim, name.span, {name}, {parseExprAfter("=")}});
    } while (accept(","));
  } else if (assigns) {
    Span first = peek().span;
    block.push_back(
        {Statement::Kind::Assign, first, parseNames(), {parseExprAfter("=")}});
  } else {
    block.push_back(parseKeywordStatement());
  }
}

void Parser::requirePlace(
    const Token &keyword,
    std::initializer_list<Definition::Kind> allowed) const {
  if (!std::ranges::count(allowed, enclosing))
    refuseAt(keyword.span, "a {} can't have '{}'; it belongs in a 'def {}'",
             nameOf(enclosing), keyword.text, nameOf(*allowed.begin()));
}

Statement Parser::parseKeywordStatement() {
  using enum Statement::Kind;
  using Place = Definition::Kind;
  static const std::map<std::string, Statement::Kind> keywords = {
      {"param", Param},   {"use", Use},         {"state", State},
      {"report", Report}, {"require", Require}, {"ignore", Ignore},
      {"tie", Tie},       {"if", If},           {"for", For},
      {"return", Return}, {"load", Load}};
  const Token &keyword = expect(Token::Kind::Name, "a statement");
  auto found = keywords.find(keyword.text);
  if (found == keywords.end()) {
    std::vector<std::string> names{"dim"};
    for (const auto &[name, kind] : keywords)
      names.push_back(name);
    refuseAt(keyword.span, "expected a statement, such as '{} = ...'{}",
             keyword.text, didYouMean(keyword.text, names));
  }

  Statement statement{found->second, keyword.span};
  switch (statement.kind) {
  case Param:
    requirePlace(keyword, {Place::Layer, Place::Model});
    statement.names = parseNames();
    statement.values = {parseExprAfter(":"), parseExprAfter("=")};
    break;
  case Use:
    requirePlace(keyword, {Place::Layer, Place::Model});
    parseUse(statement);
    break;
  case State:
    requirePlace(keyword, {Place::Optimizer, Place::Layer, Place::Model});
    statement.names = parseNames();
    if (enclosing != Place::Optimizer)
      statement.values = {parseExprAfter(":"), parseExprAfter("=")};
    else if (accept(":"))
      statement.values = {parseExpr()};
    break;
  case Report:
  case Load:
  case Tie:
    statement.names = {statement.kind == Tie
                           ? expect(Token::Kind::String, "a tensor's name")
                           : parseName()};
    statement.values = {parseExprAfter("=")};
    break;
  case If:
    parseIf(statement);
    break;
  case For:
    statement.names = parseNames();
    if (statement.names.size() > 2)
      refuseAt(statement.names[2].span, "a loop names an index and an item");
    statement.values = {parseExprAfter("in")};
    statement.body = parseBlock();
    break;
  default:
    statement.values = parseExprs();
  }
  return statement;
}

void Parser::parseUse(Statement &statement) {
  statement.names = parseNames();
  if (statement.names.size() == 1 && accept("as"))
    statement.alias = expect(Token::Kind::String, "a quoted name");
  std::optional<Expr> count;
  if (accept("[")) {
    count = parseExpr();
    expect("]");
  }
  Expr layer = parseExprAfter(":");
  if (layer.kind != Expr::Kind::Call)
    layer = {Expr::Kind::Call, layer.span, "", {layer}};
  statement.values = {layer};
  if (count)
    statement.values.push_back(*count);
}

void Parser::parseIf(Statement &statement) {
  NestingGuard guard(*this);
  guard.deepen();
  statement.values = {parseExpr()};
  statement.body = parseBlock();
  if (peek().kind == Token::Kind::Newline && at("else", 1))
    next();
  if (!accept("else"))
    return;
  if (at("if"))
    statement.otherwise = {parseKeywordStatement()};
  else
    statement.otherwise = parseBlock();
}

File parseFile(const std::shared_ptr<const syntax::Source> &source) {
  return Parser(source).parseFile();
}

Signature parseSignature(std::string_view text) {
  return Parser(std::make_shared<syntax::Source>(
                    syntax::Source{"", fmt::format("({})", text), true}))
      .parseSignature();
}

} // namespace ftc::recipe
