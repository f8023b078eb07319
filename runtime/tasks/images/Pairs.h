//===- Pairs.h - Which images and masks each set has ----------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_PAIRS_H
#define FTC_RUNTIME_TASKS_IMAGES_PAIRS_H

#include "support/settings/Settings.h"

namespace ftc {

struct Pair {
  std::string name, image, mask;
  /// Why it can't be used, if a file is missing or in doubt.
  std::string problem;
  /// Under a fraction: a hash of its name, or of what `data.group_by` finds.
  uint64_t group = 0;
};

struct PairSet {
  /// The list or the folder that names them.
  std::filesystem::path source;
  std::vector<Pair> pairs;
};

struct Splits {
  PairSet train;
  std::optional<PairSet> eval;
  /// The share of `train` that is still to be held out, by its contents.
  std::optional<double> fraction;
  /// For whoever goes on to read the pairs to say.
  std::vector<std::string> notes;
};

/// Follows `data.root`, `data.train`, `data.eval` and `data.limit`. It opens no
/// image.
Splits findPairs(const Settings &settings);

/// For a fraction of a set that is all one group.
[[noreturn]] void refuseSingleGroup(const Settings &settings,
                                    const std::filesystem::path &source,
                                    size_t pairs);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_PAIRS_H
