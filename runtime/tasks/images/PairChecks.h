//===- PairChecks.h - What decoding a pair showed, kept between runs ------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_PAIRCHECKS_H
#define FTC_RUNTIME_TASKS_IMAGES_PAIRCHECKS_H

#include "runtime/tasks/images/Census.h"
#include "runtime/tasks/images/MaskChannels.h"
#include "runtime/tasks/images/MaskFit.h"
#include "support/CacheFolder.h"
#include "support/settings/Settings.h"

#include <mutex>

namespace ftc {

/// All that a run must know of a sound pair before its first step.
struct PairFacts {
  /// Of the upright image.
  int height = 0, width = 0;
  std::string pixelHash;
  /// Of the mask at that size.
  Census census;
  AlphaUse alpha;
  /// What lays the mask on the upright image.
  Turn maskTurn;
  /// If the mask has the size of the image both as shown and as stored.
  std::optional<MaskFit> fit;
};

/// The facts of a set's pairs, from the last run that read them in this way.
class PairChecks {
public:
  PairChecks(const Settings &settings, const std::filesystem::path &source,
             int channels, int classes);

  /// `key` identifies the contents of a pair, and `mask` must outlive the
  /// facts. Both may be called from any thread.
  std::optional<PairFacts> find(const std::string &key, std::string_view mask);
  void add(const std::string &key, const PairFacts &facts);

  void save() const;

private:
  CacheFolder folder{"images"};
  std::string method;
  std::mutex mutex;
  /// From each key to its facts as JSON.
  std::map<std::string, std::string> known;
  bool hasNews = false;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_PAIRCHECKS_H
