//===- DataKind.h - What a kind of data declares --------------------------===//

#ifndef FTC_SUPPORT_SETTINGS_DATAKIND_H
#define FTC_SUPPORT_SETTINGS_DATAKIND_H

#include "support/CountKind.h"
#include "support/settings/Key.h"

#include <span>

namespace ftc {

/// An axis whose length the data decides, up to a bound.
struct CountedAxis {
  std::string_view name;
  CountKind kind;
};

/// What a recipe reads as `batch.NAME`.
struct BatchField {
  enum class Type {
    Integer,
    /// In the recipe's precision.
    Float,
    /// An f64 that covers the whole step.
    Total,
  };

  std::string_view name;
  Type type;
  /// Counted axes, or those that the recipe fixes, such as `height`.
  std::array<std::string_view, 4> axes = {};
  /// Keeps the inputs that users name apart from those that ftc does.
  std::string_view prefix = "batch";

  /// The variable that the task fills.
  std::string getInputName() const;
};

struct DataKind {
  std::string_view name;
  /// What the kind provides, for messages.
  std::string_view description;
  /// The first is what a micro-batch's size counts.
  std::span<const CountedAxis> axes;
  /// What one entry of the first axis is called.
  std::string_view unit;
  std::array<std::span<const BatchField>, 2> fields;
  /// They replace any common key of the same name.
  std::array<std::span<const BuiltInKey>, 3> keys;
  /// The sequences of one example, each of which `data.max_length` bounds.
  int sequences = 0;
  /// Whether a model sees it with dropout in training.
  bool takesDropout = true;
  /// AdamW's rates for a pretrained model, whole and under an adapter.
  std::string_view rate, adapterRate;

  bool has(CountKind kind) const;
  const CountedAxis *findAxis(std::string_view axis) const;
  const BatchField *findField(std::string_view field) const;
};

} // namespace ftc

#endif // FTC_SUPPORT_SETTINGS_DATAKIND_H
