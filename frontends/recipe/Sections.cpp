//===- Sections.cpp - Turns a recipe's sections into settings -------------===//

#include "frontends/recipe/Sections.h"

#include "frontends/recipe/Groups.h"
#include "support/Suggest.h"
#include "support/settings/ForeignNames.h"

namespace fs = std::filesystem;

namespace ftc::recipe {

using syntax::refuseAt;

bool isSupplied(Definition::Kind kind, std::string_view argument) {
  switch (kind) {
  case Definition::Kind::Model:
    return argument == "batch";
  case Definition::Kind::Loss:
    return argument == "model" || argument == "batch";
  case Definition::Kind::Optimizer:
    return argument == "weight" || argument == "gradient" || argument == "step";
  default:
    return argument == "step" || argument == "total" || argument == "plateaus";
  }
}

/// Whether a default means the same as the value of a key, where names are
/// bare words. `4 * width` and `normal(0.02)` don't.
static bool isKeyValue(const Expr &expr, const Signature &signature) {
  if (expr.kind == Expr::Kind::Name)
    return expr.text != "pi" &&
           !std::ranges::count(signature, expr.text, &Argument::name);
  if (expr.kind == Expr::Kind::Call)
    return expr.operands.front().text == "env";
  bool isCompound =
      expr.kind == Expr::Kind::Operator || expr.kind == Expr::Kind::List;
  return isCompound
             ? std::ranges::all_of(expr.operands,
                                   [&](const Expr &operand) {
                                     return isKeyValue(operand, signature);
                                   })
             : expr.operands.empty();
}

static KeyType inferKeyType(const Constant &fallback) {
  if (fallback.as<bool>())
    return KeyType::Bool;
  if (fallback.as<std::string>())
    return KeyType::String;
  return fallback.number() ? KeyType::Number : KeyType::Any;
}

static Key makeKey(const Definition &definition, const Argument &argument) {
  Key key = argument.accepts;
  key.name = fmt::format("{}.{}", nameOf(definition.kind), argument.name);
  if (!argument.fallback) {
    key.type = key.type == KeyType::Any ? KeyType::Number : key.type;
  } else if (key.type == KeyType::Word ||
             isKeyValue(*argument.fallback, definition.arguments)) {
    key.fallback = argument.fallback->span.text();
    if (key.type == KeyType::Any)
      key.type = inferKeyType(evaluateConstant(*argument.fallback));
  } else {
    // The definition works this default out.
    key.fallback = "auto";
    key.words = {"auto"};
  }
  bool isAlwaysNumber =
      key.words.empty() &&
      (key.type == KeyType::Number || key.type == KeyType::Integer ||
       key.type == KeyType::StepsOrFraction);
  key.compiledIn =
      definition.kind == Definition::Kind::Model || !isAlwaysNumber;
  return key;
}

namespace {
class SectionReader {
public:
  SectionReader(const Program &program, std::span<const std::string> overrides)
      : program(program), overrides(overrides),
        folder(fs::absolute(program.path()).parent_path()) {}

  Sections read();

private:
  void indexSections();
  const Section *findSection(std::string_view name) const;
  void assignKind(const Section &section);
  void choose(Definition::Kind kind);
  void declareArguments(const Definition &definition);
  void assignEntries(const Section &section);
  bool belongsToReplacedKind(const Section &section, const Expr &entry) const;
  void requireValue(const std::string &key, const Span &section) const;

  const Program &program;
  std::span<const std::string> overrides;
  fs::path folder;
  const Expr *groups = nullptr;
  Sections result;
  Settings &settings = result.settings;
};
} // namespace

const Section *SectionReader::findSection(std::string_view name) const {
  for (const Section &section : program.sections())
    if (section.name.text == name)
      return &section;
  return nullptr;
}

void SectionReader::indexSections() {
  static const std::vector<std::string> names = {
      "model", "adapter",  "data", "loss",       "optimizer", "schedule",
      "train", "sharding", "eval", "checkpoint", "log"};
  for (const Section &section : program.sections()) {
    const Token &name = section.name;

    if (!std::ranges::count(names, name.text)) {
      std::string hint = didYouMean(name.text, names);
      if (auto advice = translateForeignSection(name.text))
        hint = fmt::format("; {}", *advice);
      refuseAt(name.span, "unknown section '{}'{}", name.text,
               hint.empty() ? "; the sections are " + quotedList(names) : hint);
    }
    if (const Section *first = findSection(name.text); first != &section)
      refuseAt(name.span, "there is already a section '{}', on line {}",
               name.text, first->name.span.line());
  }
  for (std::string_view example :
       {R"(model causal_lm { from = "FOLDER" })",
        R"(data prompt_response { train = "train.jsonl" })",
        "loss cross_entropy {}", "optimizer adamw { lr = 2e-5 }"}) {
    std::string_view name = example.substr(0, example.find(' '));
    if (!findSection(name))
      refuse("{}: error: the recipe has no '{}' section; add one such as\n  {}",
             program.path().string(), name, example);
  }
}

void SectionReader::assignKind(const Section &section) {
  std::string key = section.name.text + ".kind";
  if (!section.kind)
    return;
  if (!settings.contains(key))
    refuseAt(section.kind->span, "the section '{}' has no kinds",
             section.name.text);
  settings.assign(key, {Expr::Kind::Name, section.kind->span}, folder);
}

void SectionReader::choose(Definition::Kind kind) {
  std::string key = fmt::format("{}.kind", nameOf(kind));
  std::vector<std::string> names = program.namesOf({kind});
  const Section *section = findSection(nameOf(kind));
  if (section && !settings.isSetByUser(key) &&
      kind != Definition::Kind::Schedule)
    refuseAt(section->name.span, "this section needs a kind, as in '{} {} {{'",
             nameOf(kind), names.front());

  std::string name = settings.getString(key);
  const Definition *definition = program.find(name, {kind});
  if (!definition) {
    std::string hint = didYouMean(name, names);
    settings.reject(
        key,
        fmt::format("unknown {} '{}'{}", nameOf(kind), name,
                    hint.empty() ? "; there are " + quotedList(names) : hint));
  }
  bool isWritten = section && section->kind;
  result.choices[kind] = {definition,
                          isWritten ? section->kind->span : definition->span};
  declareArguments(*definition);
}

void SectionReader::declareArguments(const Definition &definition) {
  if (definition.kind == Definition::Kind::Optimizer)
    for (std::string_view name : {"weight", "gradient", "lr"})
      if (!std::ranges::count(definition.arguments, name, &Argument::name))
        refuseAt(definition.span, "an optimizer needs an argument named '{}'",
                 name);
  for (const Argument &argument : definition.arguments) {
    if (isSupplied(definition.kind, argument.name))
      continue;
    if (argument.shape || argument.form != Argument::Form::Plain)
      refuseAt(argument.span,
               "a section can't give '{}', since a key holds no "
               "tensor or axis",
               argument.name);
    Key key = makeKey(definition, argument);
    if (settings.contains(key.name))
      refuseAt(argument.span, "{} is a built-in key; rename this argument",
               key.name);
    if (key.name == "optimizer.lr" && key.range == KeyRange::Any)
      key.range = KeyRange::NonNegative;
    settings.declare(std::move(key));
  }
}

/// After `--set optimizer.kind=sgd`, the recipe may still hold AdamW's keys.
bool SectionReader::belongsToReplacedKind(const Section &section,
                                          const Expr &entry) const {
  if (section.name.text == "adapter")
    return !hasAdapter(settings);
  for (const auto &[kind, choice] : result.choices) {
    if (nameOf(kind) != section.name.text || !section.kind)
      continue;
    const Definition *written = program.find(section.kind->text, {kind});
    return written && written != choice.definition &&
           std::ranges::count(written->arguments, entry.text, &Argument::name);
  }
  return false;
}

void SectionReader::assignEntries(const Section &section) {
  for (const Expr &entry : section.entries) {
    std::string key = section.name.text + "." + entry.text;
    if (entry.text == "kind" && settings.contains(key))
      refuseAt(entry.span, "write the kind before the brace: {} KIND {{ ... }}",
               section.name.text);
    if (key == "optimizer.groups")
      groups = &entry.operands.front();
    else if (settings.contains(key))
      settings.assign(key, entry.operands.front(), folder);
    else if (belongsToReplacedKind(section, entry))
      result.notes.push_back(
          fmt::format("{}: {} has no effect, since --set replaced '{}'",
                      entry.span.place(), key, section.kind->text));
    else
      refuseAt(entry.span, "{}", settings.explainUnknown(key));
  }
}

void SectionReader::requireValue(const std::string &key,
                                 const Span &section) const {
  if (settings.contains(key) && settings.getKey(key).fallback.empty() &&
      !settings.isSetByUser(key))
    refuseAt(section, "{} has no default, so this section must set it", key);
}

Sections SectionReader::read() {
  using enum Definition::Kind;
  indexSections();
  settings.declareCommonKeys();
  for (Definition::Kind kind : {Model, Loss, Optimizer, Schedule})
    settings.declare({.name = fmt::format("{}.kind", nameOf(kind)),
                      .type = KeyType::Word,
                      .fallback = kind == Schedule ? "constant" : "",
                      .compiledIn = true});

  // The kinds decide which other keys there are.
  for (const Section &section : program.sections())
    assignKind(section);
  for (const std::string &assignment : overrides)
    if (Settings::keyOf(assignment).ends_with(".kind"))
      settings.set(assignment);
  settings.declareKeysOf(settings.getDataKind());
  if (hasAdapter(settings))
    settings.declareAll(keys::adapter);
  else if (const Section *section = findSection("adapter");
           section && !section->kind)
    refuseAt(section->name.span,
             "this section needs a kind, as in 'adapter lora {{'");
  for (Definition::Kind kind : {Model, Loss, Optimizer, Schedule})
    choose(kind);

  for (const Section &section : program.sections())
    assignEntries(section);
  declareGroups(result, groups, overrides, folder);
  for (const std::string &assignment : overrides)
    settings.set(assignment);
  requireValue("data.train", findSection("data")->name.span);
  for (const auto &[kind, choice] : result.choices)
    for (const Argument &argument : choice.definition->arguments)
      requireValue(fmt::format("{}.{}", nameOf(kind), argument.name),
                   choice.span);
  settings.validate();
  return std::move(result);
}

Sections readSections(const Program &program,
                      std::span<const std::string> overrides) {
  return SectionReader(program, overrides).read();
}

} // namespace ftc::recipe
