//===- DataFile.h - A file of rows ----------------------------------------===//

#ifndef FTC_FORMATS_TABLES_DATAFILE_H
#define FTC_FORMATS_TABLES_DATAFILE_H

#include <filesystem>

namespace ftc {

struct DataFile {
  /// For messages: its path, or its address on the hub.
  std::string name;
  std::filesystem::path path;
  /// Of its bytes. Empty for a pipe, which can be read only once.
  std::string hash;

  /// In lower case, and passing over `.gz`.
  std::string getExtension() const;
};

} // namespace ftc

#endif // FTC_FORMATS_TABLES_DATAFILE_H
