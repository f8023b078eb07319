//===- Key.h - What a key accepts, and the keys that are built in ---------===//

#ifndef FTC_SUPPORT_SETTINGS_KEY_H
#define FTC_SUPPORT_SETTINGS_KEY_H

#include "support/syntax/Constant.h"

#include <array>

namespace ftc {

enum class KeyType {
  Bool,
  Integer,
  Number,
  String,
  Strings,
  Word,
  Path,
  PathOrFraction,
  /// One path, or a list of them.
  Paths,
  PathsOrFraction,
  /// A folder or a hub id.
  ModelSource,
  Intervals,
  /// An integer counts steps, and a decimal is a fraction of the run.
  StepsOrFraction,
  Memory,
  /// `[height, width]`
  Size,
  Map,
  Any,
};

enum class KeyRange {
  Any,
  NonNegative,
  Positive,
  /// From 0 to 1.
  Fraction,
  /// From 0 up to, but without, 1.
  BelowOne,
  /// From 1 / `largestPowerOfTwo` to that.
  PowerOfTwo,
};

/// Leaves half of f32's range to what it multiplies.
constexpr double largestPowerOfTwo = 0x1p64;

struct Key {
  std::string name;
  KeyType type = KeyType::Any;
  /// The default, in recipe syntax. Empty if the user must give a value.
  std::string fallback;
  KeyRange range = KeyRange::Any;
  /// The choices of a word. For other types, the words that mean "no value".
  std::vector<std::string> words;
  bool compiledIn = false;
  bool affectsResult = true;

  /// Says what the key takes if `value` isn't that.
  std::optional<std::string> findProblem(const Constant &value) const;
  /// Whether `--set` takes its text as typed.
  bool takesText() const;
};

/// A `Key` as a constant.
struct BuiltInKey {
  std::string_view name;
  KeyType type = KeyType::Any;
  std::string_view fallback;
  KeyRange range = KeyRange::Any;
  std::array<std::string_view, 8> words = {};
  bool compiledIn = false;
  bool affectsResult = true;
};

} // namespace ftc

#endif // FTC_SUPPORT_SETTINGS_KEY_H
