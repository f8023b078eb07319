//===- Interpreter.cpp - Renders a template by walking its tree -----------===//

#include "formats/jinja/Builtins.h"
#include "formats/jinja/Parser.h"
#include "formats/jinja/Template.h"
#include "support/Error.h"

namespace ftc::jinja {
namespace {

/// What is set in the template, or in a loop's round, a macro or a capture.
struct Scope {
  std::shared_ptr<Scope> outer;
  BudgetedVector<std::pair<std::string_view, Value>> names;
};

class Interpreter {
public:
  Interpreter(const Variables &variables, const std::tm &now, size_t &line)
      : variables(variables), now(now), line(line) {}

  /// The output of a block, whose assignments stay its own.
  Text capture(const Node &block);

private:
  enum class Flow { Next, Break, Continue };

  /// Makes a new scope the current one for as long as it lives.
  struct Entered {
    Entered(std::shared_ptr<Scope> &current, std::shared_ptr<Scope> outer)
        : current(current),
          previous(std::exchange(
              current, std::allocate_shared<Scope>(Budgeted<Scope>(),
                                                   Scope{std::move(outer)}))) {}
    ~Entered() { current = std::move(previous); }
    std::shared_ptr<Scope> &current, previous;
  };

  /// Accounts for visiting a node.
  struct Visit {
    Visit(Interpreter &interpreter, const Node &node);
    ~Visit() { --depth; }
    size_t &depth;
  };

  Flow execute(const Node &node, Text &out);
  void executeFor(const Node &node, Text &out);
  void define(std::string_view name, Value value);
  void assign(const Node &target, Value value);

  Value evaluate(const Node &node);
  Value::Items evaluateChildren(const Node &node);
  Value evaluateBinary(const Node &node);
  Value evaluateCall(const Node &node);
  void addArgument(const Node &node, Arguments &arguments);
  Value evaluateDict(const Node &node);
  Value lookUp(std::string_view name) const;
  Value callMacro(size_t index, const Arguments &arguments);

  const Variables &variables;
  const std::tm &now;
  size_t &line;
  std::shared_ptr<Scope> scope;
  /// Each with the scope that it was defined in.
  BudgetedVector<std::pair<const Node *, std::shared_ptr<Scope>>> macros;
  size_t depth = 0;
};

} // namespace

Interpreter::Visit::Visit(Interpreter &interpreter, const Node &node)
    : depth(interpreter.depth) {
  interpreter.line = node.line;
  Budget::spend(Budget::step);
  if (++depth > 4 * maxNesting)
    throw Problem("macros call each other too deeply");
}

/// Counts the work of scanning a long string.
static Value charge(Value value) {
  if (value.is(Kind::String))
    Budget::spend(value.weight());
  return value;
}

Text Interpreter::capture(const Node &block) {
  Entered entered(scope, scope);
  Text out;
  execute(block, out);
  return out;
}

Interpreter::Flow Interpreter::execute(const Node &node, Text &out) {
  Visit visit(*this, node);
  const std::vector<Node> &children = node.children;
  switch (node.form) {
  case Form::Block:
    for (const Node &statement : children)
      if (Flow flow = execute(statement, out); flow != Flow::Next)
        return flow;
    break;
  case Form::Output:
    out.append(toText(evaluate(children[0])));
    break;
  case Form::If:
    for (size_t index = 0; index < children.size(); index += 2)
      if (evaluate(children[index]).isTrue())
        return execute(children[index + 1], out);
    break;
  case Form::For:
    executeFor(node, out);
    break;
  case Form::Set:
    assign(children[0], evaluate(children[1]));
    break;
  case Form::Macro:
    define(node.name, Value::macro(std::ssize(macros)));
    macros.emplace_back(&node, scope);
    break;
  case Form::Generation: {
    Text generated = capture(children[0]);
    generated.markGenerated();
    out.append(generated);
    break;
  }
  default:
    return node.form == Form::Break ? Flow::Break : Flow::Continue;
  }
  return Flow::Next;
}

void Interpreter::executeFor(const Node &node, Text &out) {
  const Node &target = node.children[0], &filter = node.children[2];
  Value::Items items = iterate(evaluate(node.children[1]));
  std::erase_if(items, [&](const Value &item) {
    Entered entered(scope, scope);
    assign(target, item);
    return !evaluate(filter).isTrue();
  });
  if (items.empty())
    return out.append(capture(node.children[4]));
  Value sequence(Kind::List, std::move(items));
  for (int64_t index = 0; index < getLength(sequence); ++index) {
    Entered entered(scope, scope);
    assign(target, sequence.items()[index]);
    define("loop", {Kind::Loop, {sequence, Value::integer(index)}});
    if (execute(node.children[3], out) == Flow::Break)
      break;
  }
}

void Interpreter::define(std::string_view name, Value value) {
  Budget::spend(scope->names.size() * name.size());
  for (auto &[known, old] : scope->names) {
    if (known == name) {
      old = std::move(value);
      return;
    }
  }
  scope->names.emplace_back(name, std::move(value));
}

void Interpreter::assign(const Node &target, Value value) {
  if (target.form == Form::Variable)
    return define(target.name, std::move(value));
  if (target.form == Form::Attribute)
    return evaluate(target.children[0])
        .setAttribute(target.name, std::move(value));
  Value::Items items = iterate(value);
  if (items.size() != target.children.size())
    throw Problem("there are not as many values as names to unpack them into");
  for (size_t index = 0; index < items.size(); ++index)
    assign(target.children[index], items[index]);
}

Value Interpreter::lookUp(std::string_view name) const {
  for (const Scope *inner = scope.get(); inner; inner = inner->outer.get()) {
    Budget::spend(inner->names.size() * name.size());
    for (const auto &[known, value] : inner->names)
      if (known == name)
        return value;
  }
  if (auto found = variables.find(name); found != variables.end())
    return found->second;
  if (isGlobalFunction(name))
    return {Kind::Function, {Value::string(name)}};
  return Value::undefined(name);
}

Value::Items Interpreter::evaluateChildren(const Node &node) {
  Value::Items values;
  for (const Node &child : node.children)
    values.push_back(evaluate(child));
  return values;
}

Value Interpreter::evaluate(const Node &node) {
  Visit visit(*this, node);
  const std::vector<Node> &children = node.children;
  switch (node.form) {
  case Form::Literal:
    return node.literal;
  case Form::Variable:
    return lookUp(node.name);
  case Form::List:
  case Form::Tuple:
    return {node.form == Form::List ? Kind::List : Kind::Tuple,
            evaluateChildren(node)};
  case Form::Dict:
    return evaluateDict(node);
  case Form::Attribute:
    return getAttribute(evaluate(children[0]), node.name);
  case Form::Item: {
    Value object = charge(evaluate(children[0]));
    return getItem(object, evaluate(children[1]));
  }
  case Form::Slice: {
    Value::Items parts = evaluateChildren(node);
    return getSlice(charge(parts[0]), parts[1], parts[2], parts[3]);
  }
  case Form::Not:
    return Value::boolean(!evaluate(children[0]).isTrue());
  case Form::Binary:
    return evaluateBinary(node);
  case Form::Conditional:
    return evaluate(children[evaluate(children[0]).isTrue() ? 1 : 2]);
  case Form::Capture:
    return capture(children[0]);
  default:
    return evaluateCall(node);
  }
}

Value Interpreter::evaluateDict(const Node &node) {
  Value::Items keys, items;
  for (const Node &child : node.children)
    (keys.size() == items.size() ? keys : items).push_back(evaluate(child));
  return makeDict(keys, items);
}

Value Interpreter::evaluateBinary(const Node &node) {
  Value left = evaluate(node.children[0]);
  if (node.name == "and" || node.name == "or")
    return left.isTrue() == (node.name == "or") ? left
                                                : evaluate(node.children[1]);
  return applyOperator(node.name, left, charge(evaluate(node.children[1])));
}

void Interpreter::addArgument(const Node &node, Arguments &arguments) {
  if (node.form != Form::Keyword && node.form != Form::Unpacked)
    return arguments.positional.push_back(charge(evaluate(node)));
  Value value = charge(evaluate(node.children[0]));
  if (node.form == Form::Keyword)
    arguments.named.emplace_back(node.name, value);
  else if (node.name == "*")
    std::ranges::copy(iterate(value), std::back_inserter(arguments.positional));
  else
    for (const Value &entry : listEntries(value))
      arguments.named.emplace_back(entry.items()[0].asBytes(),
                                   entry.items()[1]);
}

/// A call, a filter or a test.
Value Interpreter::evaluateCall(const Node &node) {
  const Node &callee = node.children[0];
  Value subject = charge(evaluate(callee));
  Arguments arguments;
  for (const Node &argument : std::span(node.children).subspan(1))
    addArgument(argument, arguments);
  line = node.line;
  if (node.form == Form::Filter)
    return applyFilter(node.name, subject, arguments);
  if (node.form == Form::Test)
    return Value::boolean(applyTest(node.name, subject, arguments));
  if (subject.is(Kind::Macro))
    return callMacro(subject.asInteger(), arguments);
  if (subject.is(Kind::Undefined) && !callee.name.empty())
    throw Problem("'" + callee.name + "' is undefined, or isn't implemented");
  if (!subject.is(Kind::Function))
    subject.reject("a function");
  charge(subject.items().back());
  return callFunction(subject, arguments, now);
}

Value Interpreter::callMacro(size_t index, const Arguments &arguments) {
  auto [macro, home] = macros[index];
  std::span parameters(macro->children.begin(), macro->children.end() - 1);
  std::vector<std::string_view> names;
  for (const Node &parameter : parameters)
    names.push_back(parameter.name);
  Value::Items values = arguments.bind(names);
  Entered entered(scope, home);
  for (size_t i = 0; i < names.size(); ++i) {
    bool isGiven =
        i < arguments.positional.size() ||
        std::ranges::any_of(
            arguments.named,
            [&](const auto &named) { return named.first == names[i]; });
    define(names[i], isGiven || parameters[i].children.empty()
                         ? values[i]
                         : evaluate(parameters[i].children[0]));
  }
  return capture(macro->children.back());
}

Template::Template(std::string_view source, std::string name)
    : name(std::move(name)) {
  constexpr size_t maxBytes = 1 << 20;
  if (source.size() > maxBytes)
    refuse("{}: is larger than {} MiB, the limit for a template; check that it "
           "is the right file",
           this->name, maxBytes >> 20);
  size_t line = 1;
  try {
    root = std::make_shared<Node>(parse(lex(source, line), line));
  } catch (const Problem &problem) {
    refuse("{}:{}: {}", this->name, line, problem.what());
  }
}

Text Template::render(const Variables &variables, const std::tm &now,
                      size_t maxSteps) const {
  Budget budget(maxSteps);
  size_t line = 1;
  try {
    return Interpreter(variables, now, line).capture(*root);
  } catch (const Problem &problem) {
    refuse("{}:{}: {}", name, line, problem.what());
  }
}

static bool hasGenerationTag(const Node &node) {
  return node.form == Form::Generation ||
         std::ranges::any_of(node.children, hasGenerationTag);
}

bool Template::marksGeneration() const { return hasGenerationTag(*root); }

} // namespace ftc::jinja
