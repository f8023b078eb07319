//===- JsonRows.cpp - The rows of a JSONL or JSON file --------------------===//

#include "formats/tables/RowReader.h"
#include "formats/tables/Rows.h"
#include "support/Error.h"
#include "support/Text.h"

using namespace ftc;

namespace {
class JsonRows final : public RowReader {
public:
  explicit JsonRows(Contents source);
  std::optional<RowText> next() override;

private:
  std::optional<RowText> nextLine();
  std::optional<RowText> nextListItem();
  RowText takeValue();
  void advance(size_t bytes);
  void skipSpace();
  bool consume(char expected);
  [[noreturn]] void reject(std::string_view problem) const;

  enum class Form { Lines, List, Sequence };

  Contents contents;
  Form form = Form::Lines;
  // The place reached.
  std::string_view &rest = contents.bytes;
  size_t line = 1, column = 1;
  bool hasItems = false;
};
} // namespace

JsonRows::JsonRows(Contents source) : contents(std::move(source)) {
  if (consume('[')) {
    form = Form::List;
    return;
  }
  std::string_view copy = rest.substr(0, maxRowBytes),
                   firstLine = takeLine(copy);
  if (firstLine.starts_with('{') && firstLine.find_last_not_of(jsonSpace) == 0)
    form = Form::Sequence;
}

std::optional<RowText> JsonRows::next() {
  if (form == Form::Lines)
    return nextLine();
  if (form == Form::List)
    return nextListItem();
  skipSpace();
  return rest.empty() ? std::nullopt : std::optional(takeValue());
}

std::optional<RowText> JsonRows::nextLine() {
  while (!rest.empty()) {
    std::string_view window = rest.substr(0, maxRowBytes + 2);
    std::string_view text = takeLine(window);
    checkRowSize(contents, line, text.size());
    rest = {window.begin(), rest.end()};
    contents.spool->noteRead(text);
    RowText row{std::string(text), line++, std::exchange(column, 1)};
    if (text.find_first_not_of(jsonSpace) != text.npos)
      return row;
  }
  return std::nullopt;
}

std::optional<RowText> JsonRows::nextListItem() {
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
RowText JsonRows::takeValue() {
  skipSpace();
  size_t length = 0, depth = 0;
  bool inString = false;
  for (; length < rest.size() && length <= maxRowBytes; ++length) {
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
  checkRowSize(contents, line, length);
  if (inString || depth > 0)
    reject("this row never ends; the file may have been cut short");
  if (length == 0)
    reject("expected a row; look for a stray comma or bracket");
  RowText row{std::string(rest.substr(0, length)), line, column};
  contents.spool->noteRead(rest.substr(0, length));
  advance(length);
  return row;
}

void JsonRows::advance(size_t bytes) {
  for (char c : rest.substr(0, bytes)) {
    rest.remove_prefix(1);
    bool endsLine = c == '\n' || (c == '\r' && !rest.starts_with('\n'));
    line += endsLine;
    column = endsLine ? 1 : column + 1;
  }
}

void JsonRows::skipSpace() { advance(rest.find_first_not_of(jsonSpace)); }

bool JsonRows::consume(char expected) {
  skipSpace();
  bool found = rest.starts_with(expected);
  advance(found);
  return found;
}

void JsonRows::reject(std::string_view problem) const {
  refuse("{}:{}:{}: invalid JSON: {}", contents.file, line, column, problem);
}

std::unique_ptr<RowReader> ftc::openJsonRows(Contents contents) {
  return std::make_unique<JsonRows>(std::move(contents));
}
