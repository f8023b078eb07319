//===- ImageFormat.h - How pixels enter and leave a model -----------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_IMAGEFORMAT_H
#define FTC_RUNTIME_TASKS_IMAGES_IMAGEFORMAT_H

#include "runtime/tasks/images/Labels.h"
#include "runtime/tasks/images/Resample.h"

namespace ftc {

/// What follows the scaling of a file's values to run from 0 to 1.
struct Normalization {
  /// Reads a `data.normalize` that is not `auto`.
  static Normalization parse(const Settings &settings, int channels);

  void apply(Grid<float> &image) const;
  bool operator==(const Normalization &) const = default;

  /// One for each channel. Both are empty if each image supplies its own.
  std::vector<double> mean, deviation;
};

/// All but the labels of what a model's `segmentation.json` holds.
struct ImageFormat {
  /// `shape` is the recipe document's `images`. `earlier` is the record that
  /// came with the weights, or null, and supplies what the recipe leaves open.
  ImageFormat(const Settings &settings, const Json &shape, const Json &earlier);

  static constexpr const char *fileName = "segmentation.json";
  Json toRecord(const Labels &labels) const;
  /// Refuses a file that `toRecord` could not have given.
  static Json readRecord(const std::filesystem::path &path);

  /// Resizes a window of 16-bit values, and scales them to run from 0 to 1.
  Grid<float> fit(const Grid<uint16_t> &image, const Window &window = {}) const;

  /// The class of each pixel.
  Grid<int32_t> classify(const Grid<float> &logits) const;
  /// The same for an image of another size. It resizes the logits and not the
  /// classes, for smooth edges.
  Grid<int32_t> classify(const Grid<float> &logits, int rows,
                         int columns) const;

  /// A sigmoid has one output and two classes.
  int countClasses() const { return std::max(outputs, 2); }

  int height, width, channels, outputs;
  Normalization normalization;
  /// With two classes: the probability above which a pixel is foreground.
  double threshold;
};

/// Refuses an `earlier` record that has no labels for the recipe's classes.
void requireTrainedClasses(const Json &shape, const Json &earlier);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_IMAGEFORMAT_H
