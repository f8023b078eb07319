//===- Plugin.h - What the library that links Arrow offers ----------------===//

#ifndef FTC_FORMATS_TABLES_PARQUET_PLUGIN_H
#define FTC_FORMATS_TABLES_PARQUET_PLUGIN_H

#include <string>

namespace ftc {

class ParquetFile {
public:
  struct Limits {
    /// Of a row's JSON, and of all that Arrow holds at once.
    size_t rowBytes, memoryBytes;
  };
  enum class Outcome { Row, End, RowTooLong, OutOfMemory, Damaged };

  virtual ~ParquetFile() = default;

  /// Fills `text` with the next row as a JSON object, or with what Arrow says
  /// of the damage.
  virtual Outcome next(std::string &text) = 0;
};

} // namespace ftc

/// The caller owns the result, and keeps the bytes alive. Trainers outlive
/// builds of the library, so the number changes whenever this file does.
/// Unless `parsesJson`, a value of the type `arrow.json` is text.
extern "C" ftc::ParquetFile *ftcOpenParquet3(const char *bytes, size_t size,
                                             ftc::ParquetFile::Limits limits,
                                             bool parsesJson);

#endif // FTC_FORMATS_TABLES_PARQUET_PLUGIN_H
