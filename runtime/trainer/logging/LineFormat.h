//===- LineFormat.h - The format string of log.line -----------------------===//

#ifndef FTC_RUNTIME_TRAINER_LOGGING_LINEFORMAT_H
#define FTC_RUNTIME_TRAINER_LOGGING_LINEFORMAT_H

#include "runtime/trainer/logging/NumberFormat.h"

#include <map>

namespace ftc {

using LineFields = std::map<std::string, FormatValue>;

/// Does what Python's `str.format` does. Whether it refuses `pattern` depends
/// on the names and types of the fields alone, so one trial checks it.
std::string formatLine(std::string_view pattern, const LineFields &fields);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOGGING_LINEFORMAT_H
