//===- Profile.h - Where the time of a run goes ---------------------------===//

#ifndef FTC_RUNTIME_TRAINER_INSPECT_PROFILE_H
#define FTC_RUNTIME_TRAINER_INSPECT_PROFILE_H

#include "runtime/trainer/inspect/LaunchWork.h"
#include "support/Units.h"

namespace ftc {

/// Has an unwrapped device time every launch for as long as this lives.
class Profile {
public:
  explicit Profile(Device &device);
  Profile(const Profile &) = delete;
  ~Profile() { device.timesListener = nullptr; }

  /// Prints a table with the costliest first, and writes `trace.json` there.
  void report(const std::filesystem::path &folder) const;

private:
  /// The launches that have a label and a place in common.
  struct Row {
    std::string label;
    RecipePlace place;
    double seconds = 0;
    LaunchWork work;
    size_t calls = 0;
  };

  /// A launch, or with no work a function.
  struct Slice {
    size_t row;
    double start, seconds;
    LaunchWork work;
  };

  void add(std::string_view function, const Counts &counts,
           std::span<const double> seconds);
  size_t findRow(const std::string &label, const RecipePlace &place);
  std::string formatTable() const;
  void writeTrace(const std::filesystem::path &path) const;

  Device &device;
  const Origins origins;
  const Stopwatch clock;
  std::vector<Row> rows;
  std::map<std::array<std::string, 3>, size_t> rowNumbers;
  std::vector<Slice> slices;
  bool isTraceFull = false;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_INSPECT_PROFILE_H
