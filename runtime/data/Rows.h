//===- Rows.h - The rows of a JSONL or JSON file --------------------------===//

#ifndef FTC_RUNTIME_DATA_ROWS_H
#define FTC_RUNTIME_DATA_ROWS_H

#include "support/Files.h"
#include "support/Json.h"

namespace ftc {

/// A row as it stands in its file, not yet parsed.
struct RowText {
  std::string_view text;
  size_t line, column;
};

/// Finds where rows start and end, so that one is parsed at a time and a bad
/// one can be passed over. The file's content decides its form, not its name:
/// an object on each line, a list of objects, or indented objects in sequence.
class RowReader {
public:
  explicit RowReader(const std::filesystem::path &path);

  /// Refuses a file in which the next row can't be told from the rest.
  std::optional<RowText> next();

private:
  std::optional<RowText> nextLine();
  std::optional<RowText> nextListItem();
  RowText takeValue();
  void advance(size_t bytes);
  void skipSpace();
  bool consume(char expected);
  [[noreturn]] void reject(std::string_view problem) const;

  enum class Form { Lines, List, Sequence };

  std::string file;
  LineReader lines;
  Form form = Form::Lines;
  // The place reached, unless the form is `Lines`.
  std::string_view rest;
  size_t line = 1, column = 1;
  bool hasItems = false;
};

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
  /// Whether it is a list, or a table's cell with a JSON list of objects.
  bool holdsList(const std::string &column) const;

  // These refuse a row that lacks the column. `key` is the setting that names
  // it, for messages.

  const Json &field(const std::string &column, std::string_view key) const;
  const std::string &text(const std::string &column,
                          std::string_view key) const;
  /// A list, or text that spells one in JSON.
  Json list(const std::string &column, std::string_view key) const;
  /// Finite and not negative.
  double weight(const std::string &column) const;

  [[noreturn]] void reject(std::string_view problem) const;

private:
  const std::string &file;
  size_t line;
  Json fields;
  /// Whether every field is text for want of types, as in CSV.
  bool isTableRow = false;
};

} // namespace ftc

#endif // FTC_RUNTIME_DATA_ROWS_H
