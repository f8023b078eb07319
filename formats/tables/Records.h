//===- Records.h - Splitting CSV text into cells --------------------------===//

#ifndef FTC_FORMATS_TABLES_RECORDS_H
#define FTC_FORMATS_TABLES_RECORDS_H

#include <string>
#include <vector>

namespace ftc {

struct TableDialect {
  char separator = ',';
  /// Whether a space after a separator is padding: `a, b`.
  bool isPadded = false;
  /// In a quoted cell, this stands for `\n`.
  std::string_view lineEnd = "\n";
};

/// A line of a table, or several if a quoted cell holds line breaks.
struct Record {
  static constexpr size_t maxCells = 20'000;

  /// At most one more than `maxCells`, after which its line is passed over.
  std::vector<std::string> cells;
  /// What it was made from, with the line end.
  std::string_view source;
  /// If so, it is one line, and its cells mean nothing.
  bool hasStrayQuote = false;

  size_t countFilledCells() const;
  size_t countLines() const;
};

/// Removes a record from `text`. Quotes are those of RFC 4180, except that a
/// file with tabs may use none, and so start a cell with a plain one.
Record takeRecord(std::string_view &text, const TableDialect &dialect);

} // namespace ftc

#endif // FTC_FORMATS_TABLES_RECORDS_H
