//===- Grid.h - Rows of pixels, channels last -----------------------------===//

#ifndef FTC_FORMATS_PICTURES_GRID_H
#define FTC_FORMATS_PICTURES_GRID_H

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ftc {

template <typename T>
struct Grid {
  Grid() = default;
  Grid(int height, int width, int channels = 1, T fill = {})
      : height(height), width(width), channels(channels),
        values(countPixels() * channels, fill) {}

  size_t countPixels() const { return size_t(height) * width; }
  size_t countBytes() const { return values.size() * sizeof(T); }

  /// The first channel of a pixel, or of the pixel so far along all rows.
  T *at(int y, int x) { return at(size_t(y) * width + x); }
  const T *at(int y, int x) const { return at(size_t(y) * width + x); }
  T *at(size_t pixel) { return values.data() + pixel * channels; }
  const T *at(size_t pixel) const { return values.data() + pixel * channels; }

  int height = 0, width = 0, channels = 0;
  std::vector<T> values;
};

/// One of the eight ways to lay a grid down. The flips follow the transpose.
struct Turn {
  bool transposes = false, flipsRows = false, flipsColumns = false;

  /// What makes a picture with this EXIF or TIFF orientation upright.
  static Turn fromOrientation(int orientation) {
    auto isIn = [&](std::initializer_list<int> codes) {
      return std::ranges::count(codes, orientation) > 0;
    };
    return {isIn({5, 6, 7, 8}), isIn({3, 4, 7, 8}), isIn({2, 3, 6, 7})};
  }

  bool isUpright() const { return !transposes && !flipsRows && !flipsColumns; }

  template <typename T>
  void apply(Grid<T> &grid) const {
    if (isUpright())
      return;
    Grid<T> turned(transposes ? grid.width : grid.height,
                   transposes ? grid.height : grid.width, grid.channels);
    for (int y = 0; y < turned.height; ++y) {
      int row = flipsRows ? turned.height - 1 - y : y;
      for (int x = 0; x < turned.width; ++x) {
        int column = flipsColumns ? turned.width - 1 - x : x;
        const T *from =
            transposes ? grid.at(column, row) : grid.at(row, column);
        for (int channel = 0; channel < grid.channels; ++channel)
          turned.at(y, x)[channel] = from[channel];
      }
    }
    grid = std::move(turned);
  }
};

/// An example as the model meets it.
struct Sample {
  /// The label of a pixel that neither the loss nor the scores count.
  static constexpr int32_t ignored = -1;

  Grid<float> image;
  Grid<int32_t> labels;
  /// How many pixels have each class, if the sample came through a queue.
  std::vector<uint64_t> classPixels;
};

} // namespace ftc

#endif // FTC_FORMATS_PICTURES_GRID_H
