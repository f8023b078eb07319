//===- Labels.h - From a mask's values to classes, and back ---------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_LABELS_H
#define FTC_RUNTIME_TASKS_IMAGES_LABELS_H

#include "runtime/tasks/images/Census.h"
#include "support/settings/Settings.h"

namespace ftc {

class Labels {
public:
  struct Class {
    std::string name;
    /// The first is what a prediction writes.
    std::vector<MaskValue> values;
    /// Its colour in the masks' palette, if its value is an index.
    std::optional<Color> shown;
  };

  /// Takes what the recipe declares about so many classes.
  Labels(const Settings &settings, size_t count);

  /// Only what `draw` needs.
  explicit Labels(const Json &json);
  Json toJson() const;

  /// A mask's values, after `data.mask_threshold` and `data.unknown_labels`,
  /// and their census. `file` must outlive that.
  std::pair<Grid<MaskValue>, Census> read(const Raster &mask,
                                          std::string_view file) const;

  /// Refuses masks whose stored values and shown colours give other classes, if
  /// each reading is plausible and the recipe chooses neither.
  void requireOneReading(std::span<const Census *const> masks) const;

  /// Follows the reading of all masks. Says what it assumes where the recipe is
  /// silent, and refuses if that is not obvious.
  void settle(const Census &all);

  /// The part of a census that is neither a class nor ignored.
  Census findUnknown(const Census &census) const;
  /// Why such values can't be trained on, and the cures.
  std::string explainUnknown(const Census &unknown) const;

  /// The class, or `Sample::ignored`, of a value that is not unknown.
  int32_t getClass(MaskValue value) const { return classOf.at(value); }
  /// Replaces each value with that.
  void toClasses(Grid<MaskValue> &mask) const;

  /// The class that is no object. A task whose classes all have names and
  /// values of their own, as land cover's do, has none.
  std::optional<size_t> findBackground() const;

  /// A mask in the form of those that were read.
  Raster draw(const Grid<int32_t> &prediction) const;

  /// Known before any mask is read.
  std::vector<std::string> listNames() const;

  /// Tells the class from the others, in a picture.
  Color getColor(size_t index) const;

  std::vector<Class> classes;

private:
  void declare(const Settings &settings);
  void putInOrder();
  void useValues(const std::vector<MaskValue> &values);
  void indexClasses();
  std::string makeName(size_t index) const;
  bool isIgnored(MaskValue value) const;
  /// The value of each class, if those that were found leave no doubt.
  std::vector<MaskValue> findEvidentValues(const Census &found) const;
  std::string describeReading(const Census &found, bool isShown) const;
  void infer(const Census &all);
  MaskValue applyRules(MaskValue value, int level) const;
  MaskValue findNearest(MaskValue value) const;

  size_t count = 0;
  std::map<MaskValue, int32_t> classOf;
  /// Whether a palette is read as its colours, not as its indices.
  bool namesColors = false;
  bool namesClasses = false;
  std::optional<double> threshold;
  enum class Unknown { Stop, Ignore, Nearest } unknown = Unknown::Stop;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_LABELS_H
