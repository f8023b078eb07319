//===- Columns.cpp - Where a row keeps its prompt, response and weight ----===//

#include "runtime/tasks/text/Columns.h"

#include "runtime/tasks/text/DataVersion.h"

#include <iostream>

namespace ftc {

using TemplateParts = std::vector<Columns::TemplatePart>;

constexpr std::string_view templateKey = "data.prompt_template";

/// As in Python's `format`, `{name}` is a column, and `{{` and `}}` are braces.
static TemplateParts parsePromptTemplate(const Settings &settings) {
  std::string pattern = settings.getString(templateKey);
  TemplateParts parts(1);
  for (std::string_view rest = pattern; !rest.empty();) {
    bool isBrace = rest[0] == '{' || rest[0] == '}';
    if (!isBrace || rest.starts_with("{{") || rest.starts_with("}}")) {
      parts.back().text += rest[0];
      rest.remove_prefix(isBrace ? 2 : 1);
      continue;
    }
    size_t end = rest.find_first_of("{}", 1);
    if (rest[0] == '}' || end == rest.npos || end == 1 || rest[end] == '{')
      settings.reject(
          templateKey,
          "data.prompt_template has a brace that is not around a column's "
          "name; write {{ or }} for a plain one");
    parts.back().column = rest.substr(1, end - 1);
    parts.emplace_back();
    rest.remove_prefix(end + 1);
  }
  // Plain text has no prompt at all.
  if (parts.size() == 1 && !pattern.empty())
    settings.reject(
        templateKey,
        "data.prompt_template names no column, so every prompt would be "
        "the same; write one as {question}");
  return parts;
}

static TemplateParts readPromptTemplate(const Settings &settings) {
  if (!settings.hasValue(templateKey))
    return {};
  TemplateParts parts = parsePromptTemplate(settings);
  std::string column = settings.getString("data.prompt");
  if (settings.isSetByUser("data.prompt") &&
      !std::ranges::count(parts, column, &TemplateParts::value_type::column))
    std::cerr << fmt::format(
        "note: {} has no {{{}}}, so data.prompt is unused\n", templateKey,
        column);
  return parts;
}

Columns::Columns(const Settings &settings)
    : isFirstVersion(usesFirstDataVersion(settings)),
      candidates{{"data.prompt", {"instruction"}},
                 {"data.response", {"output", "completion"}},
                 {"data.messages", {"conversations"}},
                 {"data.chosen", {}},
                 {"data.rejected", {}},
                 {"data.system", {}},
                 {"data.tools", {}}},
      templateParts(readPromptTemplate(settings)),
      weightColumn(settings.findString("data.weight")),
      isWeightOptional(settings.contains("data.messages") &&
                       weightColumn == "weight") {
  if (!isFirstVersion) {
    candidates["data.tools"].emplace_back("functions");
    candidates["data.messages"].emplace_back("contents");
    candidates["data.system"].assign(otherSystemColumns.begin(),
                                     otherSystemColumns.end());
  }
  for (auto &[key, names] : candidates) {
    std::string name = settings.findString(key).value_or("");
    if (settings.hasValue(key) && name.empty())
      settings.reject(key, key + " must name a column");
    if (settings.isSetByUser(key))
      names.clear();
    names.insert(names.begin(), name);
  }
}

std::string Columns::choose(const Row &row, std::string_view key) const {
  const std::vector<std::string> &names = candidates.find(key)->second;
  for (const std::string &name : names)
    if (row.has(name))
      return name;
  // A table's empty cell is there to be read, though it counts as absent.
  for (const std::string &name : names)
    if (row.hasColumn(name))
      return name;
  return names.front();
}

bool Columns::readsInstruction(const Row &row) const {
  return !hasPromptTemplate() && choose(row, "data.prompt") == "instruction" &&
         !(isFirstVersion && candidates.at("data.prompt").size() == 1);
}

std::string Columns::readPrompt(const Row &row) const {
  std::string prompt;
  for (const TemplatePart &part : templateParts) {
    prompt += part.text;
    if (!part.column.empty())
      prompt += row.text(part.column, templateKey);
  }
  if (hasPromptTemplate())
    return prompt;
  prompt = row.text(choose(row, "data.prompt"), "data.prompt");
  if (!readsInstruction(row))
    return prompt;
  // What the instruction is about: Alpaca's name for it, and Dolly's.
  for (const char *subject : {"input", "context"})
    if (row.has(subject) && !row.text(subject, "data.prompt").empty())
      prompt += "\n\n" + row.text(subject, "data.prompt");
  return prompt;
}

double Columns::readWeight(const Row &row) const {
  if (!weightColumn || (isWeightOptional && !row.has(*weightColumn)))
    return 1;
  std::optional<bool> flag =
      readBoolean(row.field(*weightColumn, "data.weight"));
  return flag && !isFirstVersion ? *flag : row.weight(*weightColumn);
}

static std::string fillEveryColumn(const TemplateParts &parts,
                                   std::string_view text) {
  std::string filled(parts.size() < 2 ? text : "");
  for (const Columns::TemplatePart &part : parts)
    filled += part.text + std::string(part.column.empty() ? "" : text);
  return filled;
}

std::string Columns::fillTemplate(std::string_view text) const {
  for (const TemplatePart &part : templateParts)
    if (!part.column.empty() && part.column != templateParts.front().column)
      return std::string(text);
  return fillEveryColumn(templateParts, text);
}

std::string Columns::getFixedText() const {
  return fillEveryColumn(templateParts, " ");
}

} // namespace ftc
