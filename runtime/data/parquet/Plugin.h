//===- Plugin.h - What the library that links Arrow offers ----------------===//

#ifndef FTC_RUNTIME_DATA_PARQUET_PLUGIN_H
#define FTC_RUNTIME_DATA_PARQUET_PLUGIN_H

#include <string>

namespace ftc {

class ParquetFile {
public:
  virtual ~ParquetFile() = default;

  /// Appends the next row as a JSON object. Returns false at the end, or with
  /// `problem` set if the file can't be read.
  virtual bool next(std::string &json, std::string &problem) = 0;
};

} // namespace ftc

/// The caller owns the result, and keeps the bytes alive. Trainers outlive
/// builds of the library, so the number changes whenever this file does.
extern "C" ftc::ParquetFile *ftcOpenParquet1(const char *bytes, size_t size);

#endif // FTC_RUNTIME_DATA_PARQUET_PLUGIN_H
