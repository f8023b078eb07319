//===- MetricsLog.h - The file metrics.jsonl ------------------------------===//

#ifndef FTC_RUNTIME_LOGGING_METRICSLOG_H
#define FTC_RUNTIME_LOGGING_METRICSLOG_H

#include "support/Files.h"
#include "support/Json.h"

namespace ftc {

/// Seconds since 1970, in whole milliseconds.
double getTimestamp();

class MetricsLog {
public:
  /// Keeps the events up to `resumedStep`, if there is one. Later ones, and a
  /// torn line, are from work that a checkpoint didn't save.
  MetricsLog(const std::filesystem::path &path,
             std::optional<int64_t> resumedStep);

  /// Adds the `timestamp`. A number that is not finite becomes null.
  void write(Json event);

  void sync() { file->sync(); }

private:
  std::optional<OutputFile> file;
};

} // namespace ftc

#endif // FTC_RUNTIME_LOGGING_METRICSLOG_H
