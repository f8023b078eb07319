//===- MetricsLog.h - The file metrics.jsonl ------------------------------===//

#ifndef FTC_RUNTIME_TRAINER_LOGGING_METRICSLOG_H
#define FTC_RUNTIME_TRAINER_LOGGING_METRICSLOG_H

#include "support/Files.h"
#include "support/Json.h"

#include <functional>

namespace ftc {

/// Seconds since 1970, in whole milliseconds.
double getTimestamp();

class MetricsLog {
public:
  using Filter = std::function<bool(const std::string &kind, int64_t step)>;

  /// Keeps the events for which `isSaved` holds. Others, and a torn line, are
  /// from work that no checkpoint saved.
  MetricsLog(const std::filesystem::path &path, const Filter &isSaved);

  /// Adds the `timestamp`. A number that is not finite becomes null.
  void write(Json event);

  void sync() { file->sync(); }

private:
  std::filesystem::path path;
  std::optional<OutputFile> file;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOGGING_METRICSLOG_H
