//===- MaskFit.cpp - Which way up a mask fits its image -------------------===//

#include "runtime/tasks/images/MaskFit.h"

#include "runtime/tasks/images/Resample.h"

#include <cmath>

using namespace ftc;

/// The image's mean change across the mask's outlines, over its mean change
/// anywhere. Unlike a region's mean colour, this is blind to uneven lighting.
static double measureContrast(const Grid<float> &image,
                              const Grid<MaskValue> &mask) {
  // Pixels this far apart also straddle an edge that the outline just misses.
  constexpr int reach = 2;
  double across = 0, crossings = 0, anywhere = 0, pairs = 0;
  for (auto [down, right] : {std::pair(reach, 0), std::pair(0, reach)}) {
    for (int y = 0; y + down < image.height; ++y) {
      for (int x = 0; x + right < image.width; ++x) {
        double change = 0;
        for (int channel = 0; channel < image.channels; ++channel)
          change += std::abs(image.at(y, x)[channel] -
                             image.at(y + down, x + right)[channel]);
        anywhere += change;
        ++pairs;
        if (*mask.at(y, x) != *mask.at(y + down, x + right)) {
          across += change;
          ++crossings;
        }
      }
    }
  }
  return crossings > 0 && anywhere > 0 ? across / crossings * pairs / anywhere
                                       : 0;
}

Grid<float> MaskFit::makeThumbnail(const Grid<uint16_t> &image) {
  // Shrinking averages noise away, and forgives a loose outline.
  constexpr int longestSide = 128;
  return resizeBilinear(image, std::min(image.height, longestSide),
                        std::min(image.width, longestSide));
}

MaskFit MaskFit::measure(const Grid<float> &thumbnail,
                         const Grid<MaskValue> &mask, Turn turn) {
  Grid<MaskValue> outlines =
      resizeNearest(mask, thumbnail.height, thumbnail.width);
  double shown = measureContrast(thumbnail, outlines);
  turn.apply(outlines);
  return {shown, measureContrast(thumbnail, outlines)};
}
