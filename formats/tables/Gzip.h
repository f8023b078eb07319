//===- Gzip.h - Compressed data files -------------------------------------===//

#ifndef FTC_FORMATS_TABLES_GZIP_H
#define FTC_FORMATS_TABLES_GZIP_H

#include "formats/tables/RowReader.h"

namespace ftc {

inline bool isGzip(std::string_view bytes) {
  return bytes.starts_with("\x1F\x8B");
}

/// Refuses data that is damaged, or that grows as no rows do.
std::unique_ptr<Spool> unpackGzip(const Contents &contents);

} // namespace ftc

#endif // FTC_FORMATS_TABLES_GZIP_H
