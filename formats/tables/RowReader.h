//===- RowReader.h - The rows of a file of any format ---------------------===//

#ifndef FTC_FORMATS_TABLES_ROWREADER_H
#define FTC_FORMATS_TABLES_ROWREADER_H

#include "formats/tables/DataFile.h"
#include "formats/tables/Rows.h"
#include "support/Spool.h"

#include <set>

namespace ftc {

/// Finds where rows start and end, so that they can be parsed in parallel and a
/// bad one can be passed over.
class RowReader {
public:
  virtual ~RowReader() = default;

  /// Refuses a file in which the next row can't be told from the rest.
  virtual std::optional<RowText> next() = 0;
};

/// A file's contents, uncompressed and, if they are text, in UTF-8.
struct Contents {
  std::string file;
  std::unique_ptr<Spool> spool;
  /// A part of `spool`, with no byte order mark.
  std::string_view bytes;
};

/// Readers look no further than this for a row's end.
constexpr size_t maxRowBytes = 32 << 20;

/// Refuses the file if its row at `line` has more than `maxRowBytes`.
void checkRowSize(const Contents &contents, size_t line, size_t bytes);

/// The names that a table's header is likely to hold.
using ColumnNames = std::set<std::string>;

struct ReadOptions {
  ColumnNames likelyColumns;
  /// That of text with no byte order mark.
  std::optional<std::string> encoding;
  /// See `usesFirstDataVersion`.
  bool isFirstVersion = false;
  /// Whether `encoding` is for the other files, if this one is valid UTF-8.
  bool mixesEncodings = false;
};

/// Whether it is text that can't be read unless its encoding is named.
bool needsEncoding(const DataFile &file);

/// The file's contents decide its format. Its name only settles doubts.
std::unique_ptr<RowReader> openRows(const DataFile &file,
                                    const ReadOptions &options);

/// An object on each line, a list of objects, or indented objects in sequence.
std::unique_ptr<RowReader> openJsonRows(Contents contents);
/// CSV, with any of the usual separators.
std::unique_ptr<RowReader> openTableRows(Contents contents,
                                         const ReadOptions &options);
std::unique_ptr<RowReader> openParquetRows(Contents contents,
                                           const ReadOptions &options);

} // namespace ftc

#endif // FTC_FORMATS_TABLES_ROWREADER_H
