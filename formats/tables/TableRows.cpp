//===- TableRows.cpp - The rows of a CSV or TSV file ----------------------===//

#include "formats/tables/JsonText.h"
#include "formats/tables/Records.h"
#include "formats/tables/RowReader.h"
#include "support/Error.h"
#include "support/Text.h"

#include <map>
#include <strings.h>

using namespace ftc;

namespace {

/// The best header to be found with one separator.
struct Candidate {
  char separator;
  /// The file from the header on.
  std::string_view text;
  /// How many of its cells are likely names, and how many records have as many
  /// cells as it has.
  size_t likelyNames = 0, recordsAlike = 0;

  auto rank() const { return std::pair(likelyNames, recordsAlike); }
};

class TableRows final : public RowReader {
public:
  TableRows(Contents contents, const ReadOptions &options);
  std::optional<RowText> next() override;

private:
  void readHeader(const ColumnNames &likely);
  Record peekRecord() const;
  bool hidesRows(const Record &record) const;
  std::string findProblem(const Record &record) const;

  Contents contents;
  bool isFirstVersion;
  std::string_view &rest = contents.bytes;
  size_t line = 1;
  TableDialect dialect;
  /// As written, to recognize it where files were joined.
  std::string_view header;
  /// Empty for a column that can't be used.
  std::vector<std::string> columns;
};

} // namespace

/// The names that a header's cells give. People capitalize them, so `Prompt`
/// stands for a likely `prompt` that is not there.
static std::vector<std::string> readNames(const Record &header,
                                          const ColumnNames &likely) {
  std::vector<std::string> names;
  for (const std::string &cell : header.cells)
    names.push_back(trimSpace(cell));
  for (std::string &name : names)
    for (const std::string &wanted : likely)
      if (strcasecmp(name.c_str(), wanted.c_str()) == 0 &&
          !likely.contains(name) && !std::ranges::count(names, wanted))
        name = wanted;
  return names;
}

/// A header has at least two names, or one that is likely, and titles may
/// precede it. It is the first record with the most likely names, and then with
/// the most usual width.
static Candidate findHeader(std::string_view text, char separator,
                            const ColumnNames &likely) {
  constexpr size_t sampleSize = 50;
  Candidate best{separator, text};
  std::vector<Record> sample;
  std::map<size_t, size_t> widths;
  for (std::string_view rest = text.substr(0, maxRowBytes);
       !rest.empty() && sample.size() < sampleSize;) {
    Record record = takeRecord(rest, {separator, true});
    if (record.countFilledCells() == 0 || record.hasStrayQuote)
      continue;
    widths[record.cells.size()] += record.cells.size() > 1;
    sample.push_back(std::move(record));
  }
  for (const Record &record : sample) {
    ColumnNames names;
    for (const std::string &name : readNames(record, likely))
      if (likely.contains(name))
        names.insert(name);
    Candidate candidate{separator,
                        {record.source.begin(), text.end()},
                        names.size(),
                        widths[record.cells.size()]};
    if ((!names.empty() || record.countFilledCells() > 1) &&
        candidate.rank() > best.rank())
      best = candidate;
  }
  return best;
}

TableRows::TableRows(Contents source, const ReadOptions &options)
    : contents(std::move(source)), isFirstVersion(options.isFirstVersion) {
  const ColumnNames &likely = options.likelyColumns;
  Candidate best{',', rest};
  for (char separator : {',', '\t', ';', '|'})
    if (Candidate other = findHeader(rest, separator, likely);
        other.rank() > best.rank())
      best = other;
  for (; rest.size() > best.text.size(); ++line)
    takeLine(rest);
  dialect.separator = best.separator;
  readHeader(likely);
}

Record TableRows::peekRecord() const {
  std::string_view window = rest.substr(0, maxRowBytes + 1);
  Record record = takeRecord(window, dialect);
  checkRowSize(contents, line, record.source.size());
  if (record.cells.size() > Record::maxCells)
    refuse("{}:{}: this row has more than {} cells; keep only the columns "
           "that the recipe names",
           contents.file, line, Record::maxCells);
  return record;
}

void TableRows::readHeader(const ColumnNames &likely) {
  std::vector<std::string> unpadded = peekRecord().cells;
  dialect.isPadded = dialect.separator != '\t' && unpadded.size() > 1 &&
                     std::all_of(unpadded.begin() + 1, unpadded.end(),
                                 [](const std::string &cell) {
                                   return cell.starts_with(' ');
                                 });

  Record record = peekRecord();
  rest.remove_prefix(record.source.size());
  if (std::string problem = findProblem(record); !problem.empty())
    refuse("{}:{}: {}", contents.file, line, problem);
  for (const std::string &name : readNames(record, likely)) {
    bool isRepeated = std::ranges::count(columns, name);
    if (isRepeated && likely.contains(name))
      refuse("{}:{}: two columns are named '{}'; rename one", contents.file,
             line, name);
    columns.push_back(isRepeated ? "" : name);
  }
  header = record.source;
  for (std::string_view lineEnd : {"\r\n", "\r"})
    if (header.ends_with(lineEnd))
      dialect.lineEnd = lineEnd;
  line += record.countLines();
}

/// Whether quotes that were meant as text have joined rows: each of its lines,
/// read with no regard for quotes, has the cells of a row.
bool TableRows::hidesRows(const Record &record) const {
  if (isFirstVersion || columns.size() < 2)
    return false;
  // Any separator but a tab is also punctuation, which a space follows.
  bool isTab = dialect.separator == '\t';
  if (!isTab && record.source.find(std::string{dialect.separator, ' '}) !=
                    std::string_view::npos)
    return false;
  size_t rows = 0;
  for (std::string_view lines = record.source; !lines.empty();) {
    std::string_view text = takeLine(lines);
    if (text.empty())
      continue;
    // Tabs indent code, and editors trim them from the end of a row.
    size_t cells = std::ranges::count(text, dialect.separator) + 1;
    if (cells > columns.size() || cells < (isTab ? 2 : columns.size()) ||
        (rows > 0 && text.starts_with('\t')))
      return false;
    ++rows;
  }
  return rows > (isTab ? 1 : 2);
}

std::string TableRows::findProblem(const Record &record) const {
  if (size_t at = findInvalidUtf8(record.source); at != std::string_view::npos)
    return fmt::format(
        "the byte 0x{:02X} is not valid UTF-8; save the file as "
        "UTF-8 (in Excel, \"CSV UTF-8\"), or name its encoding, as in "
        "data.encoding = \"windows-1252\"",
        static_cast<uint8_t>(record.source[at]));
  if (record.hasStrayQuote)
    return "a cell starts with a quote, but doesn't end with one; write a "
           "quote inside a quoted cell as \"\"";
  if (columns.empty())
    return "";
  if (hidesRows(record))
    return fmt::format(
        "a quoted cell runs over {} lines that each look like a row; if its "
        "quote is text, put quotes around the cell and write that one as "
        "\"\", or else save the file as JSONL",
        record.countLines());
  for (size_t index = columns.size(); index < record.cells.size(); ++index)
    if (!trimSpace(record.cells[index]).empty())
      return fmt::format(
          "the row has {} cells, but the header has {}; put quotes "
          "around a cell that holds {}",
          record.cells.size(), columns.size(),
          abbreviate(std::string(1, dialect.separator)));
  return "";
}

std::optional<RowText> TableRows::next() {
  while (!rest.empty()) {
    // Joined files keep their byte order marks, and their headers.
    rest.remove_prefix(rest.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    Record record = peekRecord();
    rest.remove_prefix(record.source.size());
    contents.spool->noteRead(record.source);
    RowText row{.text = "{",
                .line = line,
                .isTableRow = true,
                .problem = findProblem(record)};
    line += record.countLines();
    if (row.problem.empty() &&
        (record.countFilledCells() == 0 || record.source == header))
      continue;
    for (size_t index = 0;
         index < std::min(columns.size(), record.cells.size()); ++index) {
      if (columns[index].empty())
        continue;
      appendJsonKey(row.text, columns[index]);
      appendJsonString(row.text, record.cells[index]);
    }
    row.text += '}';
    return row;
  }
  return std::nullopt;
}

std::unique_ptr<RowReader> ftc::openTableRows(Contents contents,
                                              const ReadOptions &options) {
  return std::make_unique<TableRows>(std::move(contents), options);
}
