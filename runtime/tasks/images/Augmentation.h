//===- Augmentation.h - The random changes of data.augment ----------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_AUGMENTATION_H
#define FTC_RUNTIME_TASKS_IMAGES_AUGMENTATION_H

#include "runtime/tasks/images/Resample.h"
#include "support/settings/Settings.h"

namespace ftc {

/// Each change is a function of a seed alone. The defaults change nothing.
struct Augmentation {
  /// Refuses an unknown change, or an amount outside its range.
  static Augmentation parse(const Settings &settings);

  /// The part of an image to resize to the model's size.
  Window chooseCrop(uint64_t seed) const;

  /// For an image whose values run from 0 to 1.
  void changeIntensity(Grid<float> &image, uint64_t seed) const;

  /// Rotates and flips. Corners that come in hold 0.
  void turn(Sample &sample, uint64_t seed) const;

  /// Probabilities.
  double hflip = 0, vflip = 0, rot90 = 0;
  /// The most degrees, either way.
  double rotate = 0;
  /// The least fraction of each side.
  double crop = 1;
  /// The most that each factor differs from 1.
  double brightness = 0, contrast = 0, gamma = 0;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_AUGMENTATION_H
