//===- Rows.h - One row of data, whatever its file's format ---------------===//

#ifndef FTC_FORMATS_TABLES_ROWS_H
#define FTC_FORMATS_TABLES_ROWS_H

#include "support/Files.h"
#include "support/Json.h"

#include <set>

namespace ftc {

/// What JSON allows between values.
constexpr std::string_view jsonSpace = " \t\r\n";

/// A row, not yet parsed.
struct RowText {
  /// JSON, as it stands in the file or as a reader spelled it.
  std::string text;
  /// In a Parquet file, the row's number.
  size_t line = 1;
  size_t column = 1;
  /// Whether every field is text for want of types, as in CSV.
  bool isTableRow = false;
  /// If not empty, why the reader found it bad.
  std::string problem;
};

/// Whether it is null, white space, or an empty list or object.
bool isBlank(const Json &value);

/// A boolean, or a table's spelling of one.
std::optional<bool> readBoolean(const Json &value);

/// A parsed row. Whatever is wrong with it is refused by file and line.
class Row {
public:
  Row(const RowText &source, const std::string &file);

  /// Null if the column is missing, `null` or an empty cell of a table.
  const Json *find(const std::string &column) const;
  bool has(const std::string &column) const { return find(column); }
  /// Even if it is `null` or empty.
  bool hasColumn(const std::string &column) const {
    return fields.contains(column);
  }
  bool isFromTable() const { return isTableRow; }
  /// Whether it is a list, or a table's cell that spells a list of messages.
  bool holdsList(const std::string &column) const;

  // These refuse a row that lacks the column. `key` is the setting that names
  // it, for messages.

  const Json &field(const std::string &column, std::string_view key) const;
  const std::string &text(const std::string &column,
                          std::string_view key) const;
  /// A list, or text that spells one in JSON.
  Json list(const std::string &column, std::string_view key) const;
  /// Finite, of any sign. A boolean is 0 or 1.
  double number(const std::string &column, std::string_view key) const;
  /// Finite and not negative.
  double weight(const std::string &column) const;

  /// Whether one of those was asked for the column.
  bool wasRead(const std::string &column) const {
    return readColumns.contains(column);
  }
  /// The other columns, unless they are blank.
  std::vector<std::string> listUnreadColumns() const;

  [[noreturn]] void reject(std::string_view problem) const;

private:
  const std::string &file;
  size_t line;
  Json fields;
  bool isTableRow;
  mutable std::set<std::string> readColumns;
};

} // namespace ftc

#endif // FTC_FORMATS_TABLES_ROWS_H
