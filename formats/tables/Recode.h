//===- Recode.h - Text in an encoding that the recipe names ---------------===//

#ifndef FTC_FORMATS_TABLES_RECODE_H
#define FTC_FORMATS_TABLES_RECODE_H

#include "formats/tables/RowReader.h"

namespace ftc {

bool isKnownEncoding(const std::string &encoding);

/// The contents as UTF-8. Refuses bytes that mean nothing in `encoding`.
std::unique_ptr<Spool> recode(const Contents &contents,
                              const std::string &encoding);

} // namespace ftc

#endif // FTC_FORMATS_TABLES_RECODE_H
