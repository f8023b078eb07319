//===- UnusedParts.cpp - What may stay out of the tokens ------------------===//

#include "runtime/tasks/text/UnusedParts.h"

#include "runtime/tasks/text/Columns.h"
#include "runtime/tasks/text/DataVersion.h"
#include "runtime/tasks/text/chat/Spellings.h"
#include "support/Regex.h"
#include "support/Text.h"

namespace ftc {

UnusedParts::UnusedParts(const Settings &settings)
    : allowsAll(usesFirstDataVersion(settings)),
      conversationColumns{"system", "history", "tools", "functions"} {
  conversationColumns.insert(otherSystemColumns.begin(),
                             otherSystemColumns.end());
  if (std::optional<std::string> named = settings.findString("data.system"))
    conversationColumns.insert(*named);
  else if (settings.contains("data.system"))
    allowed.insert(otherSystemColumns.begin(), otherSystemColumns.end());
  for (const std::string &name : settings.getStrings("data.allow_unused"))
    allowed.insert(name);
  // A key that is `none`, or that names another column, has settled its own.
  for (std::string name : {"system", "tools"})
    if (settings.isSetByUser("data." + name) &&
        settings.findString("data." + name) != name)
      allowed.insert(name);
  if (allowed.contains("tools"))
    allowed.insert("functions");
}

void UnusedParts::reject(const Row &row, std::string_view name,
                         std::string_view problem, std::string_view cure) {
  row.reject(fmt::format("{}; {}, or train without it by adding {} to "
                         "data.allow_unused",
                         problem, cure, abbreviate(name)));
}

static bool holdsText(const Json &value, const std::string &text) {
  if (value.is_string())
    return value.get_ref<const std::string &>().find(text) != text.npos;
  return value.is_structured() &&
         std::ranges::any_of(
             value, [&](const Json &item) { return holdsText(item, text); });
}

bool isRepeated(const Json &value, std::span<const Json> messages) {
  auto isIn = [&](const Json &part) { return isRepeated(part, messages); };
  if (value.is_object())
    return std::ranges::all_of(
        std::array{"content", "value", "text"},
        [&](const char *field) { return isIn(value.value(field, Json())); });
  if (!value.is_string())
    return !value.is_array() || std::ranges::all_of(value, isIn);
  std::string text = trimSpace(value.get_ref<const std::string &>());
  return std::ranges::any_of(messages, [&](const Json &message) {
    return holdsText(message.value("content", Json()), text);
  });
}

void UnusedParts::requireRepeated(const Row &row, const std::string &column,
                                  std::span<const Json> messages) const {
  if (!row.has(column) || row.wasRead(column) || allows(column))
    return;
  const Json &value = *row.find(column);
  if (!isRepeated(row.holdsList(column) ? parseIfJson(value) : value, messages))
    reject(row, column,
           fmt::format("the column '{}' holds text that the rest of the row "
                       "doesn't, and nothing reads it",
                       column),
           "make the columns agree");
}

/// How to use a column that the row's layout makes part of the example. Empty
/// for any other column.
std::string UnusedParts::findCure(const Row &row,
                                  const std::string &column) const {
  if (column == "input" || column == "context")
    return row.wasRead("instruction")
               ? fmt::format("put {{{}}} in data.prompt_template", column)
               : "";
  if (conversationColumns.contains(column))
    return row.wasRead("messages") || row.wasRead("conversations")
               ? "move it into the messages"
               : "read the rows as conversations, with data chat or "
                 "data.as_chat";
  static const Regex media(R"(\A(?:image|video|audio)(?:_path|_url)?s?\z)",
                           "a column");
  if (media.capture(column))
    return "only text can be trained, so remove such rows";
  return "";
}

/// Outside KTO's layout, a `label` of 0 is more likely a class.
static bool marksUndesirable(const Row &row, const std::string &column) {
  const Json &value = *row.find(column);
  if (column != "label" && column != "kto_tag")
    return false;
  return readBoolean(value) == false ||
         ((value == 0 || value == "0") &&
          (column == "kto_tag" || row.wasRead("completion")));
}

std::vector<std::string> UnusedParts::checkColumns(const Row &row) const {
  std::vector<std::string> unread = row.listUnreadColumns();
  for (const std::string &column : unread) {
    if (allows(column))
      continue;
    if (marksUndesirable(row, column))
      reject(row, column,
             fmt::format("the column '{}' marks the answer as undesirable, "
                         "but it would be trained",
                         column),
             fmt::format("set data.weight = \"{}\"", column));
    if (std::string cure = findCure(row, column); !cure.empty())
      reject(row, column,
             fmt::format("the column '{}' is part of the example, but nothing "
                         "reads it",
                         column),
             cure);
  }
  return unread;
}

} // namespace ftc
