//===- Ast.h - The syntax tree of a recipe file ---------------------------===//

#ifndef FTC_FRONTENDS_RECIPE_AST_H
#define FTC_FRONTENDS_RECIPE_AST_H

#include "support/settings/Key.h"
#include "support/syntax/Lexer.h"

namespace ftc::recipe {

using syntax::Expr;
using syntax::Span;
using syntax::Token;

struct Statement {
  enum class Kind {
    Assign,
    Dim,
    /// Its values are the shape and the initial value.
    Param,
    /// Its values are the layer's call, and a count if it is repeated.
    Use,
    /// Its values are the shape, if any, and in a layer the initial value.
    State,
    Report,
    Require,
    Ignore,
    Tie,
    Load,
    If,
    For,
    Return,
  };

  Kind kind;
  Span span;
  /// What the statement declares or assigns.
  std::vector<Token> names;
  std::vector<Expr> values;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
  /// What weight files call a layer, if that is not its name.
  std::optional<Token> alias;
};

struct Argument {
  enum class Form { Plain, Over, Arrow };

  Form form = Form::Plain;
  std::string name;
  Span span;
  /// The `out` of `in -> out`.
  std::string target;
  std::optional<Expr> shape;
  std::optional<Expr> fallback;
  /// What a constant given for it must be.
  Key accepts;
};

using Signature = std::vector<Argument>;

struct Definition {
  enum class Kind { Function, Layer, Model, Loss, Optimizer, Schedule };

  Kind kind = Kind::Function;
  std::string name;
  /// Of its name, and of all of it.
  Span span, extent;
  Signature arguments;
  std::vector<Statement> body;
};

/// The word that follows `def`, which is also the name of a section.
std::string_view nameOf(Definition::Kind kind);

struct Section {
  Token name;
  std::optional<Token> kind;
  /// Each is a `Named` expression.
  std::vector<Expr> entries;
};

struct File {
  std::vector<Token> imports;
  std::vector<Definition> definitions;
  std::vector<Section> sections;
};

File parseFile(const std::shared_ptr<const syntax::Source> &source);

/// Parses the text between the parentheses of a definition.
Signature parseSignature(std::string_view text);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_AST_H
