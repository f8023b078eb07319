//===- MaskFit.h - Which way up a mask fits its image ---------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_MASKFIT_H
#define FTC_RUNTIME_TASKS_IMAGES_MASKFIT_H

#include "runtime/tasks/images/MaskValue.h"

namespace ftc {

/// How well a mask's outlines follow the edges of an image that has an
/// orientation: as that is shown, and as it is stored. Chance gives about 1.
struct MaskFit {
  /// All that `measure` needs of an image.
  static Grid<float> makeThumbnail(const Grid<uint16_t> &image);

  /// `turn` has made the image upright, and must keep its height and width.
  static MaskFit measure(const Grid<float> &thumbnail,
                         const Grid<MaskValue> &mask, Turn turn);

  double shown = 0, stored = 0;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_MASKFIT_H
