//===- Resample.cpp - Resizing and rotating -------------------------------===//

#include "runtime/tasks/images/Resample.h"

#include <cmath>
#include <numbers>

using namespace ftc;

namespace {
/// Lays `count` new pixels over a part of a side of `length` old ones.
struct Ruler {
  Ruler(int length, double start, double fraction, int count)
      : length(length), start(start * length), extent(fraction * length),
        count(count) {}

  double findMiddle(int pixel) const {
    return start + (pixel + 0.5) * extent / count;
  }
  int findNearest(int pixel) const {
    return std::min(int(findMiddle(pixel)), length - 1);
  }

  int length;
  double start, extent;
  int count;
};

/// The old pixels that one new pixel is the weighted mean of.
struct Taps {
  Taps(const Ruler &ruler, int pixel) {
    double middle = ruler.findMiddle(pixel);
    double reach = std::max(ruler.extent / ruler.count, 1.0), total = 0;
    first = std::max(int(std::floor(middle - reach + 0.5)), 0);
    int end = std::min(int(std::ceil(middle + reach - 0.5)), ruler.length);
    for (int old = first; old < end; ++old) {
      weights.push_back(float(1 - std::abs(old + 0.5 - middle) / reach));
      total += weights.back();
    }
    for (float &weight : weights)
      weight = float(weight / total);
  }

  int first;
  std::vector<float> weights;
};
} // namespace

/// Adds to `sum` the taps' share of runs of `count` values that lie end to end.
template <typename T>
static void addTaps(const Taps &taps, const T *runs, size_t count, float *sum) {
  const T *run = runs + taps.first * count;
  for (float weight : taps.weights) {
    for (size_t i = 0; i < count; ++i)
      sum[i] += weight * float(run[i]);
    run += count;
  }
}

template <typename T>
Grid<float> ftc::resizeBilinear(const Grid<T> &source, int height, int width,
                                const Window &window) {
  Grid<float> result(height, width, source.channels);
  if (height == source.height && width == source.width && window.height == 1 &&
      window.width == 1) {
    std::ranges::copy(source.values, result.values.begin());
    return result;
  }
  Ruler down(source.height, window.top, window.height, height);
  Ruler across(source.width, window.left, window.width, width);
  std::vector<Taps> columns;
  columns.reserve(width);
  for (int x = 0; x < width; ++x)
    columns.emplace_back(across, x);
  std::vector<float> row;
  for (int y = 0; y < height; ++y) {
    row.assign(size_t(source.width) * source.channels, 0);
    addTaps(Taps(down, y), source.values.data(), row.size(), row.data());
    for (int x = 0; x < width; ++x)
      addTaps(columns[x], row.data(), source.channels, result.at(y, x));
  }
  return result;
}

template Grid<float> ftc::resizeBilinear(const Grid<uint16_t> &, int, int,
                                         const Window &);
template Grid<float> ftc::resizeBilinear(const Grid<float> &, int, int,
                                         const Window &);

Grid<int32_t> ftc::resizeNearest(const Grid<int32_t> &source, int height,
                                 int width, const Window &window) {
  Ruler down(source.height, window.top, window.height, height);
  Ruler across(source.width, window.left, window.width, width);
  std::vector<int> columns(width);
  for (int x = 0; x < width; ++x)
    columns[x] = across.findNearest(x);
  Grid<int32_t> result(height, width);
  for (int y = 0; y < height; ++y) {
    const int32_t *row = source.at(down.findNearest(y), 0);
    for (int x = 0; x < width; ++x)
      *result.at(y, x) = row[columns[x]];
  }
  return result;
}

/// Adds the bilinear value at a point inside `image` to `sum`.
static void addInterpolated(const Grid<float> &image, double y, double x,
                            float *sum) {
  double top = std::floor(y - 0.5), left = std::floor(x - 0.5);
  for (double row : {top, top + 1}) {
    for (double column : {left, left + 1}) {
      auto weight = float((1 - std::abs(row + 0.5 - y)) *
                          (1 - std::abs(column + 0.5 - x)));
      const float *pixel =
          image.at(std::clamp(int(row), 0, image.height - 1),
                   std::clamp(int(column), 0, image.width - 1));
      for (int channel = 0; channel < image.channels; ++channel)
        sum[channel] += weight * pixel[channel];
    }
  }
}

Sample ftc::rotateSample(const Sample &sample, double degrees) {
  int height = sample.image.height, width = sample.image.width;
  Sample result{{height, width, sample.image.channels},
                {height, width, 1, Sample::ignored}};
  double angle = degrees * std::numbers::pi / 180;
  double sine = std::sin(angle), cosine = std::cos(angle);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      double down = y + 0.5 - height / 2.0, across = x + 0.5 - width / 2.0;
      double fromY = height / 2.0 + cosine * down + sine * across;
      double fromX = width / 2.0 + cosine * across - sine * down;
      if (fromY < 0 || fromY >= height || fromX < 0 || fromX >= width)
        continue;
      *result.labels.at(y, x) = *sample.labels.at(int(fromY), int(fromX));
      addInterpolated(sample.image, fromY, fromX, result.image.at(y, x));
    }
  }
  return result;
}
