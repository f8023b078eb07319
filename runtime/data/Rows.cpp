//===- Rows.cpp - The rows of a JSONL or JSON file ------------------------===//

#include "runtime/data/Rows.h"

#include "support/Error.h"
#include "support/Suggest.h"

#include <cmath>

namespace ftc {

constexpr std::string_view jsonSpace = " \t\r\n";

//===----------------------------------------------------------------------===//
// RowReader
//===----------------------------------------------------------------------===//

static void refuseOtherFormats(const std::filesystem::path &path,
                               std::string_view contents) {
  constexpr std::pair<std::string_view, std::string_view> signatures[] = {
      {"PAR1", "a Parquet file"},
      {"\x1F\x8B", "compressed with gzip"},
      {"PK\x03\x04", "a zip archive or a spreadsheet"},
      {"version https://git-lfs", "a Git LFS pointer to the real file"}};
  for (auto [signature, what] : signatures)
    if (contents.starts_with(signature))
      refuse("{}: is {}; data must be JSONL or JSON text", path.string(), what);
  if ((path.extension() == ".csv" || path.extension() == ".tsv") &&
      !contents.starts_with('{') && !contents.starts_with('['))
    refuse("{}: is a table; convert it to JSONL, with one object on each line",
           path.string());
}

RowReader::RowReader(const std::filesystem::path &path)
    : file(path.string()), lines(path), rest(lines.remaining()) {
  skipSpace();
  refuseOtherFormats(path, rest);
  std::string_view firstLine = rest.substr(0, rest.find_first_of("\r\n"));
  if (consume('['))
    form = Form::List;
  else if (firstLine.starts_with('{') &&
           firstLine.find_last_not_of(jsonSpace) == 0)
    form = Form::Sequence;
}

std::optional<RowText> RowReader::next() {
  if (form == Form::Lines)
    return nextLine();
  if (form == Form::List)
    return nextListItem();
  skipSpace();
  return rest.empty() ? std::nullopt : std::optional(takeValue());
}

std::optional<RowText> RowReader::nextLine() {
  while (std::optional<std::string_view> text = lines.next())
    if (text->find_first_not_of(jsonSpace) != text->npos)
      return RowText{*text, lines.lineNumber(), 1};
  return std::nullopt;
}

std::optional<RowText> RowReader::nextListItem() {
  if (consume(']')) {
    skipSpace();
    if (!rest.empty())
      reject("there is more after the list; a file is one list of objects, or "
             "one object on each line");
    return std::nullopt;
  }
  if (rest.empty())
    reject("the file ends before the list's ']'; it may have been cut short");
  if (std::exchange(hasItems, true) && !consume(','))
    reject("expected ',' or ']' after a row");
  return takeValue();
}

/// Finds a value's end from its quotes and brackets alone.
RowText RowReader::takeValue() {
  skipSpace();
  size_t length = 0, depth = 0;
  bool inString = false;
  for (; length < rest.size(); ++length) {
    char c = rest[length];
    bool closes = c == '}' || c == ']';
    if (inString && (c == '\n' || c == '\r')) {
      advance(length);
      reject("a string runs past its line's end; look for a missing or stray "
             "quote, and write a line break as \\n");
    }
    if (c == '"')
      inString = !inString;
    else if (inString)
      length += c == '\\';
    else if (c == '{' || c == '[')
      ++depth;
    else if (depth == 0 && (closes || c == ','))
      break;
    else if (closes && --depth == 0) {
      ++length;
      break;
    }
  }
  if (inString || depth > 0)
    reject("this row never ends; the file may have been cut short");
  if (length == 0)
    reject("expected a row; look for a stray comma or bracket");
  RowText row{rest.substr(0, length), line, column};
  advance(length);
  return row;
}

void RowReader::advance(size_t bytes) {
  for (char c : rest.substr(0, bytes)) {
    rest.remove_prefix(1);
    bool endsLine = c == '\n' || (c == '\r' && !rest.starts_with('\n'));
    line += endsLine;
    column = endsLine ? 1 : column + 1;
  }
}

void RowReader::skipSpace() { advance(rest.find_first_not_of(jsonSpace)); }

bool RowReader::consume(char expected) {
  skipSpace();
  bool found = rest.starts_with(expected);
  advance(found);
  return found;
}

void RowReader::reject(std::string_view problem) const {
  refuse("{}:{}:{}: invalid JSON: {}", file, line, column, problem);
}

//===----------------------------------------------------------------------===//
// Row
//===----------------------------------------------------------------------===//

Row::Row(const RowText &source, const std::string &file)
    : file(file), line(source.line),
      fields(parseJson(source.text, file, source.line, source.column)) {
  if (!fields.is_object())
    reject(std::format("a row must be an object with named columns, not {}",
                       abbreviate(fields)));
}

/// For a file such as `{"data": [...]}`, which reads as a single row.
static std::string hintAtNestedRows(const Json &fields,
                                    const std::string &column) {
  for (const auto &[name, value] : fields.items())
    if (value.is_array() && !value.empty() && value.front().contains(column))
      return std::format("; the rows seem to be in '{}', so save that list as "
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
  if (found == fields.end() || found->is_null() || (isTableRow && *found == ""))
    return nullptr;
  return &*found;
}

bool Row::holdsList(const std::string &column) const {
  const Json *value = find(column);
  if (!value || !isTableRow)
    return value && value->is_array();
  // An answer may well be `[1, 2]`, but hardly a list of objects.
  const auto &cell = value->get_ref<const std::string &>();
  size_t open = cell.find_first_not_of(jsonSpace);
  size_t item = cell.find_first_not_of(jsonSpace, open + 1);
  return item != cell.npos && cell[open] == '[' && cell[item] == '{' &&
         Json::accept(cell);
}

const Json &Row::field(const std::string &column, std::string_view key) const {
  if (auto found = fields.find(column); found != fields.end())
    return *found;
  std::vector<std::string> columns;
  for (const auto &entry : fields.items())
    columns.push_back(entry.key());
  reject(std::format(
      "there is no column '{}', which {} names; the row has {}{}{}", column,
      key, columns.empty() ? "no columns" : quotedList(columns),
      didYouMean(column, columns), hintAtNestedRows(fields, column)));
}

const std::string &Row::text(const std::string &column,
                             std::string_view key) const {
  const Json &value = field(column, key);
  if (value.is_string())
    return value.get_ref<const std::string &>();
  reject(std::format("the column '{}' must be text, but is {}; {}", column,
                     abbreviate(value), suggestText(fields, value)));
}

Json Row::list(const std::string &column, std::string_view key) const {
  Json value = field(column, key);
  if (value.is_string()) {
    const auto &text = value.get_ref<const std::string &>();
    size_t start = text.find_first_not_of(jsonSpace);
    if (start != text.npos && text[start] == '[')
      value = parseJson(
          text, std::format("{}:{}: in the column '{}'", file, line, column));
  }
  if (!value.is_array())
    reject(std::format("the column '{}' must be a list, but is {}", column,
                       abbreviate(value)));
  return value;
}

double Row::weight(const std::string &column) const {
  const Json &value = field(column, "data.weight");
  // Exports from spreadsheets put numbers in quotes.
  Json number = value.is_string()
                    ? Json::parse(value.get<std::string>(), nullptr, false)
                    : value;
  if (!number.is_number() || number < 0 || !std::isfinite(number.get<float>()))
    reject(std::format("the weight in column '{}' is {}; it must be a finite "
                       "number, 0 or more",
                       column, abbreviate(value)));
  return number.get<double>();
}

void Row::reject(std::string_view problem) const {
  refuse("{}:{}: {}", file, line, problem);
}

} // namespace ftc
