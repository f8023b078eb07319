//===- Records.cpp - Splitting CSV text into cells ------------------------===//

#include "formats/tables/Records.h"

#include "support/Text.h"

#include <algorithm>
#include <optional>

namespace ftc {

size_t Record::countFilledCells() const {
  return std::ranges::count_if(cells, [](const std::string &cell) {
    return cell.find_first_not_of(" \t") != cell.npos;
  });
}

size_t Record::countLines() const {
  size_t lines = 0;
  for (std::string_view rest = source; !rest.empty(); ++lines)
    takeLine(rest);
  return lines;
}

static void skipSpaces(std::string_view &text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
}

static bool endsCell(char c, const TableDialect &dialect) {
  return c == dialect.separator || c == '\n' || c == '\r';
}

static std::string takePlainCell(std::string_view &text,
                                 const TableDialect &dialect) {
  std::string cell(text.begin(), std::ranges::find_if(text, [&](char c) {
                     return endsCell(c, dialect);
                   }));
  text.remove_prefix(cell.size());
  return cell;
}

/// Takes nothing unless the closing quote ends the cell.
static std::optional<std::string> takeQuotedCell(std::string_view &text,
                                                 const TableDialect &dialect) {
  size_t end = text.find('"', 1);
  while (end != text.npos && text.substr(end).starts_with("\"\""))
    end = text.find('"', end + 2);
  if (end == text.npos)
    return std::nullopt;
  std::string_view inside = text.substr(1, end - 1),
                   after = text.substr(end + 1);
  skipSpaces(after);
  if (!after.empty() && !endsCell(after[0], dialect))
    return std::nullopt;
  text = after;

  std::string cell;
  while (!inside.empty()) {
    bool endsLine = inside[0] == '\r' && inside.starts_with(dialect.lineEnd);
    cell += endsLine ? '\n' : inside[0];
    inside.remove_prefix(endsLine ? dialect.lineEnd.size()
                                  : 1 + (inside[0] == '"'));
  }
  return cell;
}

Record takeRecord(std::string_view &text, const TableDialect &dialect) {
  Record record;
  std::string_view start = text;
  while (true) {
    if (dialect.isPadded)
      skipSpaces(text);
    bool isQuoted = text.starts_with('"');
    auto cell = isQuoted ? takeQuotedCell(text, dialect) : std::nullopt;
    if (isQuoted && !cell && dialect.separator != '\t') {
      record.hasStrayQuote = true;
      text = start;
      break;
    }
    record.cells.push_back(cell ? std::move(*cell)
                                : takePlainCell(text, dialect));
    if (!text.starts_with(dialect.separator) ||
        record.cells.size() > Record::maxCells)
      break;
    text.remove_prefix(1);
  }
  takeLine(text);
  record.source = start.substr(0, start.size() - text.size());
  return record;
}

} // namespace ftc
