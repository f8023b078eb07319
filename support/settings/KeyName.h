//===- KeyName.h - Names of keys, checked as C++ is compiled --------------===//

#ifndef FTC_SUPPORT_SETTINGS_KEYNAME_H
#define FTC_SUPPORT_SETTINGS_KEYNAME_H

#include "support/settings/DataKinds.h"

#include <algorithm>

namespace ftc {

/// Whether ftc declares `name` with one of `types`, or at all if there are
/// none.
constexpr bool isKnownKey(std::string_view name,
                          std::initializer_list<KeyType> types) {
  auto holds = [&](std::span<const BuiltInKey> table) {
    for (const BuiltInKey &key : table)
      if (key.name == name)
        return !types.size() || key.type == KeyType::Any ||
               std::ranges::count(types, key.type);
    return false;
  };
  return holds(keys::common) || holds(keys::adapter) ||
         holds(keys::declaredElsewhere) ||
         std::ranges::any_of(kinds::all, [&](const DataKind *kind) {
           return std::ranges::any_of(kind->keys, holds);
         });
}

/// The name of a key of one of these types. As with a format string, a literal
/// that is mistyped or of another type does not compile. It stays a literal so
/// that a search for what users type finds every use.
template <KeyType... Types>
struct KeyNameOf : std::string_view {
  template <size_t Size>
  consteval KeyNameOf(const char (&name)[Size]) : std::string_view(name) {
    if (!isKnownKey(*this, {Types...}))
      noKeyHasThisNameAndType();
  }

  /// A name that is known only at run time, such as a definition's argument.
  template <std::convertible_to<std::string_view> Text>
    requires(!std::is_array_v<Text>)
  constexpr KeyNameOf(const Text &name) : std::string_view(name) {}

private:
  /// It is never defined, and only names the mistake in the compiler's error.
  static void noKeyHasThisNameAndType();
};

using KeyName = KeyNameOf<>;
using BoolKey = KeyNameOf<KeyType::Bool>;
using IntegerKey = KeyNameOf<KeyType::Integer>;
using NumberKey = KeyNameOf<KeyType::Number, KeyType::Integer,
                            KeyType::PathOrFraction, KeyType::PathsOrFraction>;
using TextKey = KeyNameOf<KeyType::String, KeyType::Word, KeyType::Path,
                          KeyType::PathOrFraction, KeyType::ModelSource>;
using TextsKey =
    KeyNameOf<KeyType::Strings, KeyType::Paths, KeyType::PathsOrFraction>;

} // namespace ftc

#endif // FTC_SUPPORT_SETTINGS_KEYNAME_H
