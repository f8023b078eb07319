//===- Pairs.h - Which images and masks each set has ----------------------===//

#ifndef FTC_RUNTIME_IMAGES_PAIRS_H
#define FTC_RUNTIME_IMAGES_PAIRS_H

#include "support/settings/Settings.h"

namespace ftc {

struct Pair {
  std::string name, image, mask;
  /// Why it can't be used, if a file is missing or in doubt.
  std::string problem;
};

struct PairSet {
  /// The list or the folder that names them.
  std::filesystem::path source;
  std::vector<Pair> pairs;
};

struct Splits {
  PairSet train;
  std::optional<PairSet> eval;
};

/// Follows `data.root`, `data.train`, `data.eval` and `data.limit`. It opens no
/// image.
Splits findPairs(const Settings &settings);

} // namespace ftc

#endif // FTC_RUNTIME_IMAGES_PAIRS_H
