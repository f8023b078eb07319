//===- Rows.cpp - One row of data, whatever its file's format -------------===//

#include "formats/tables/Rows.h"

#include "support/Error.h"
#include "support/Regex.h"
#include "support/Suggest.h"
#include "support/Text.h"
#include "support/Unicode.h"

#include <charconv>
#include <cmath>

namespace ftc {

bool isBlank(const Json &value) {
  if (!value.is_string())
    return value.empty();
  return stripLeft(value.get_ref<const std::string &>()).empty();
}

std::optional<bool> readBoolean(const Json &value) {
  if (value.is_boolean())
    return value.get<bool>();
  std::string text =
      value.is_string() ? lowerAscii(trimSpace(value.get<std::string>())) : "";
  return text == "true" || text == "false" ? std::optional(text == "true")
                                           : std::nullopt;
}

Row::Row(const RowText &source, const std::string &file)
    : file(file), line(source.line), isTableRow(source.isTableRow) {
  if (!source.problem.empty())
    reject(source.problem);
  fields = parseJson(source.text, file, source.line, source.column);
  if (!fields.is_object())
    reject(fmt::format("a row must be an object with named columns, not {}",
                       abbreviate(fields)));
}

/// For a file such as `{"data": [...]}`, which reads as a single row.
static std::string hintAtNestedRows(const Json &fields,
                                    const std::string &column) {
  for (const auto &[name, value] : fields.items())
    if (value.is_array() && !value.empty() && value.front().contains(column))
      return fmt::format("; the rows seem to be in '{}', so save that list as "
                         "the file",
                         name);
  return "";
}

/// For a column that should hold text, but holds `value`.
static std::string_view suggestText(const Json &fields, const Json &value) {
  if (value.is_null())
    return "fill it in, or write \"\" for none";
  // A number's spelling (1.50, 1e3) is lost once it is parsed.
  if (!value.is_structured())
    return "put it in quotes, as it should be trained";
  if (std::ranges::all_of(fields, &Json::is_structured))
    return "if the file holds whole columns, save an object for each row, as "
           "orient=\"records\" does in pandas";
  return "join it into one string";
}

const Json *Row::find(const std::string &column) const {
  auto found = fields.find(column);
  if (found == fields.end() || found->is_null() ||
      (isTableRow && *found == Json("")))
    return nullptr;
  return &*found;
}

bool Row::holdsList(const std::string &column) const {
  const Json *value = find(column);
  if (!value || !isTableRow)
    return value && value->is_array();
  // An answer may well be JSON, but hardly with these keys. Python's spelling
  // counts too, so that it is refused rather than trained on.
  static const Regex messages(
      R"(\A\s*\[\s*\{(?s:.*?)["'](?:role|from)["']\s*:(?s:.*)\]\s*\z)",
      "a cell");
  return messages.capture(value->get_ref<const std::string &>()).has_value();
}

const Json &Row::field(const std::string &column, std::string_view key) const {
  readColumns.insert(column);
  if (auto found = fields.find(column); found != fields.end())
    return *found;
  std::vector<std::string> columns;
  for (const auto &entry : fields.items())
    columns.push_back(entry.key());
  reject(fmt::format(
      "there is no column '{}', which {} names; the row has {}{}{}", column,
      key, columns.empty() ? "no columns" : quotedList(columns),
      didYouMean(column, columns), hintAtNestedRows(fields, column)));
}

const std::string &Row::text(const std::string &column,
                             std::string_view key) const {
  const Json &value = field(column, key);
  if (value.is_string())
    return value.get_ref<const std::string &>();
  reject(fmt::format("the column '{}' must be text, but is {}; {}", column,
                     abbreviate(value), suggestText(fields, value)));
}

Json Row::list(const std::string &column, std::string_view key) const {
  Json value = field(column, key);
  if (value.is_string()) {
    const auto &text = value.get_ref<const std::string &>();
    size_t start = text.find_first_not_of(jsonSpace);
    if (start != text.npos && text[start] == '[')
      value = parseJson(
          text, fmt::format("{}:{}: in the column '{}'", file, line, column));
  }
  if (!value.is_array())
    reject(fmt::format("the column '{}' must be a list, but is {}", column,
                       abbreviate(value)));
  return value;
}

/// Empty unless it is finite in f32. Spreadsheets put numbers in quotes.
static std::optional<double> readNumber(const Json &value) {
  double number = value.is_number() ? value.get<double>() : NAN;
  if (value.is_string()) {
    std::string text = trimSpace(value.get<std::string>());
    const char *start = text.data() +
                        (text.starts_with('+') && !text.starts_with("+-")),
               *end = text.data() + text.size();
    if (std::from_chars(start, end, number).ptr != end)
      return std::nullopt;
  }
  return std::isfinite(float(number)) ? std::optional(number) : std::nullopt;
}

double Row::number(const std::string &column, std::string_view key) const {
  const Json &value = field(column, key);
  if (std::optional<bool> flag = readBoolean(value))
    return *flag;
  if (std::optional<double> number = readNumber(value))
    return *number;
  reject(fmt::format("the column '{}', which {} names, is {}; it must be a "
                     "finite number, such as -1.5, or true or false",
                     column, key, abbreviate(value)));
}

double Row::weight(const std::string &column) const {
  const Json &value = field(column, "data.weight");
  std::optional<double> number = readNumber(value);
  if (!number || *number < 0)
    reject(fmt::format("the weight in column '{}' is {}; it must be a finite "
                       "number, 0 or more",
                       column, abbreviate(value)));
  return *number;
}

std::vector<std::string> Row::listUnreadColumns() const {
  std::vector<std::string> names;
  for (const auto &[name, value] : fields.items())
    if (!wasRead(name) && !isBlank(value) && value != "[]")
      names.push_back(name);
  return names;
}

void Row::reject(std::string_view problem) const {
  refuse("{}:{}: {}", file, line, problem);
}

} // namespace ftc
