//===- Picture.h - Images and masks side by side --------------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_PICTURE_H
#define FTC_RUNTIME_TASKS_IMAGES_PICTURE_H

#include "runtime/tasks/images/Labels.h"

namespace ftc {

/// Rows of panels of one size: an image, and then masks.
class Picture {
public:
  explicit Picture(const Labels &labels) : labels(labels) {}

  /// Ignored pixels are drawn as grey stripes.
  void addRow(const Sample &sample, const Grid<int32_t> *prediction = nullptr);

  /// Writes nothing if there are no rows.
  void write(const std::filesystem::path &path) const;
  void clear() { rows.clear(); }

private:
  using Panel = Grid<Color>;
  Panel drawMask(const Grid<int32_t> &mask) const;

  const Labels &labels;
  std::vector<std::vector<Panel>> rows;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_PICTURE_H
