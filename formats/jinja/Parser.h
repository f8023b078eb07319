//===- Parser.h - The tree of a template ----------------------------------===//

#ifndef FTC_FORMATS_JINJA_PARSER_H
#define FTC_FORMATS_JINJA_PARSER_H

#include "formats/jinja/Lexer.h"

namespace ftc::jinja {

/// Each comment lists a node's `name`, if it has one, and then its children.
enum class Form {
  // Expressions.
  Literal,
  Variable,    // name
  List,        // items...
  Tuple,       // items...
  Dict,        // key, value, key, value...
  Attribute,   // name; object
  Item,        // object, key
  Slice,       // object, start, stop, step
  Call,        // callee, arguments...
  Filter,      // name; operand, arguments...
  Test,        // name; operand, arguments...
  Keyword,     // name; value, unless it is a parameter with no default
  Unpacked,    // `*` or `**`; value
  Not,         // operand
  Binary,      // operator; left, right
  Conditional, // condition, if true, if false
  Capture,     // block, whose output is the value

  // Statements.
  Block,      // statements...
  Output,     // value
  If,         // condition, block, condition, block...
  For,        // target, sequence, filter, block, block if empty
  Set,        // target, value
  Macro,      // name; parameters..., block
  Generation, // block
  Break,
  Continue,
};

struct Node {
  Form form;
  size_t line;
  std::string name;
  std::vector<Node> children;
  Value literal;
  /// Of the tree below. Bounded, since all that walks it recurses.
  size_t height = 0;
};

constexpr size_t maxNesting = 200;

/// Gives a `Block`. `line` says where a `Problem` arose.
Node parse(std::span<const Token> tokens, size_t &line);

} // namespace ftc::jinja

#endif // FTC_FORMATS_JINJA_PARSER_H
