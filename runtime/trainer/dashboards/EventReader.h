//===- EventReader.h - Following metrics.jsonl as it grows ----------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_EVENTREADER_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_EVENTREADER_H

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace ftc {

struct Scalar {
  /// As every dashboard shows it: `train/loss`, `eval/dice/road`.
  std::string name;
  double value;
};

struct RunEvent {
  /// `step`, `eval` or `epoch`.
  std::string kind;
  int64_t step = 0;
  /// Seconds since 1970.
  double timestamp = 0;
  /// Those that are finite.
  std::vector<Scalar> scalars;
};

class EventReader {
public:
  explicit EventReader(const std::filesystem::path &runFolder)
      : file(runFolder / "metrics.jsonl") {}

  /// Nothing if no further line is whole yet. A later call may find one.
  std::optional<RunEvent> next();

private:
  std::ifstream file;
  /// The start of a line that is still being written.
  std::string partial;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_EVENTREADER_H
