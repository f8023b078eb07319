//===- Census.h - The values that masks hold ------------------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_CENSUS_H
#define FTC_RUNTIME_TASKS_IMAGES_CENSUS_H

#include "runtime/tasks/images/MaskValue.h"

#include <map>

namespace ftc {

/// The values in some masks, and where each was first seen.
class Census {
public:
  struct Entry {
    uint64_t pixels = 0;
    std::string_view file;
    /// What a palette shows it as, if it is an index.
    std::optional<Color> shown;
  };

  Census() = default;
  /// Stops at `most` values. `file` must outlive it.
  Census(const Grid<MaskValue> &mask, const std::vector<Color> &palette,
         std::string_view file, size_t most);

  void add(const Census &other);

  /// A line for each of the commonest values.
  std::string describe() const;

  /// A value for `data.labels` that would cover them all.
  std::string suggestLabels(size_t classes) const;

  std::map<MaskValue, Entry> entries;
  /// How two palettes disagree about an index, if any do.
  std::string conflict;
  /// Whether any one mask that was added holds both 1 and 255.
  bool hasOneBeside255 = false;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_CENSUS_H
