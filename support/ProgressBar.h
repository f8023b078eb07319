//===- ProgressBar.h - How far a job is, and the time left ----------------===//

#ifndef FTC_SUPPORT_PROGRESSBAR_H
#define FTC_SUPPORT_PROGRESSBAR_H

#include "support/Units.h"

namespace ftc {

/// A bar on a terminal. Elsewhere, a plain line now and then.
class ProgressBar {
public:
  /// `first` of the `total` units were done when the job began, `secondsAgo`.
  ProgressBar(std::string label, int64_t first, int64_t total,
              double secondsAgo = 0)
      : label(std::move(label)), first(first), total(total),
        secondsAgo(secondsAgo) {}

  /// A prominent update is never passed over.
  void update(int64_t done, std::string_view detail, bool prominent = false);

private:
  std::string label;
  int64_t first, total;
  double secondsAgo;
  Stopwatch sinceStart, sinceShown;
};

} // namespace ftc

#endif // FTC_SUPPORT_PROGRESSBAR_H
