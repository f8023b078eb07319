//===- Resample.h - Resizing and rotating ---------------------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_RESAMPLE_H
#define FTC_RUNTIME_TASKS_IMAGES_RESAMPLE_H

#include "formats/pictures/Grid.h"

namespace ftc {

// Pixel i covers [i, i + 1) and is sampled at its middle, so that an image and
// its mask stay on one grid.

/// A part of a grid, as fractions of its sides.
struct Window {
  double top = 0, left = 0, height = 1, width = 1;
};

/// When it shrinks, the filter widens so as not to alias, as Pillow's does.
/// `T` is `uint16_t` or `float`.
template <typename T>
Grid<float> resizeBilinear(const Grid<T> &source, int height, int width,
                           const Window &window = {});

/// For masks, whose values must never be blended.
Grid<int32_t> resizeNearest(const Grid<int32_t> &source, int height, int width,
                            const Window &window = {});

/// About its centre. What comes in from outside is 0, and ignored.
Sample rotateSample(const Sample &sample, double degrees);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_RESAMPLE_H
