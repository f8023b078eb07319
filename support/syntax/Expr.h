//===- Expr.h - The syntax tree of an expression --------------------------===//

#ifndef FTC_SUPPORT_SYNTAX_EXPR_H
#define FTC_SUPPORT_SYNTAX_EXPR_H

#include "support/syntax/Source.h"

#include <vector>

namespace ftc::syntax {

struct Expr {
  enum class Kind {
    /// `text` is the digits, and `unit` what follows them.
    Number,
    String,
    Name,
    /// `text` is the operator, with one or two operands.
    Operator,
    /// `operands[1] if operands[0] else operands[2]`.
    Conditional,
    /// The callee, then the arguments.
    Call,
    /// `operands[0].text`.
    Member,
    /// `operands[0][operands[1]]`.
    Index,
    List,
    /// Its operands are all `Named`.
    Map,
    /// `text = operands[0]`, in a call, a list or a map.
    Named,
    /// `over a`, among a call's arguments.
    Over,
    /// `a -> b`.
    Arrow,
    /// `...`, in a shape.
    Ellipsis,
  };

  Kind kind = Kind::Name;
  Span span;
  std::string text;
  std::vector<Expr> operands;
  std::string unit;
};

} // namespace ftc::syntax

#endif // FTC_SUPPORT_SYNTAX_EXPR_H
