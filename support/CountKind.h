//===- CountKind.h - The kinds of axis that change with the data ----------===//

#ifndef FTC_SUPPORT_COUNTKIND_H
#define FTC_SUPPORT_COUNTKIND_H

namespace ftc {

/// How a changing axis relates to a micro-batch's examples.
enum class CountKind {
  /// One entry for each example.
  Examples,
  /// The examples' elements end to end, such as tokens.
  Elements,
  /// Some of the elements, such as those that are trained.
  Selection,
  /// The elements with repeats, or a cache of them. Recipes can't name it.
  Repetition,
};

} // namespace ftc

#endif // FTC_SUPPORT_COUNTKIND_H
