//===- Settings.h - The keys of a recipe and their values -----------------===//
//
// The compiler fills the table and embeds it in the trainer. Each key keeps
// its expression, so that `env(...)` is read again when the trainer starts.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_SUPPORT_SETTINGS_SETTINGS_H
#define FTC_SUPPORT_SETTINGS_SETTINGS_H

#include "support/Json.h"
#include "support/settings/KeyName.h"

#include <filesystem>
#include <map>
#include <span>

namespace ftc {

struct Interval {
  enum class Unit { Steps, Epochs, Seconds };
  /// Positive, and whole for steps and epochs.
  double amount;
  Unit unit;
};

/// An amount of memory: bytes, or a fraction of what the device has.
struct MemoryBudget {
  double amount;
  bool isFraction;
};

/// The flat table of `section.key` entries. `section.kind` is one of them.
class Settings {
public:
  /// Reads an embedded table, applies `--set` assignments and the environment,
  /// and refuses invalid values and changes to what is compiled in.
  static Settings fromJson(const Json &table,
                           std::span<const std::string> overrides = {});
  Json toJson() const;

  bool contains(KeyName key) const;
  /// False for a key that is absent, `auto`, `off`, `none` or, where it means
  /// "no bound", `all`. The getters need a key that has a value.
  bool hasValue(KeyName key) const;
  /// Whether the recipe or `--set` gave the key, rather than a default.
  bool isSetByUser(KeyName key) const;
  /// Whether `--set` gave it.
  bool isSetByFlag(KeyName key) const;

  bool getBool(BoolKey key) const;
  int64_t getInteger(IntegerKey key) const;
  double getNumber(NumberKey key) const;
  /// A string, a word, a path, or a model's source: an absolute folder, or else
  /// a hub id or `bytes`.
  std::string getString(TextKey key) const;
  std::filesystem::path getPath(TextKey key) const;
  std::vector<std::string> getStrings(TextsKey key) const;
  std::vector<int64_t> getIntegers(KeyNameOf<KeyType::Size> key) const;
  /// Empty for `never`.
  std::vector<Interval> getIntervals(KeyNameOf<KeyType::Intervals> key) const;
  MemoryBudget getMemory(KeyNameOf<KeyType::Memory> key) const;
  /// Whether the value is a number, for `data.eval`.
  bool isNumber(KeyName key) const;

  std::optional<int64_t> findInteger(IntegerKey key) const;
  std::optional<double> findNumber(NumberKey key) const;
  std::optional<std::string> findString(TextKey key) const;

  /// What the variable `setting/KEY` holds: a warm-up in steps, infinity for a
  /// bound that is off, and otherwise the number.
  double getVariable(KeyName key, int64_t totalSteps) const;

  /// Refuses the key's value, saying where it was set.
  [[noreturn]] void reject(KeyName key, std::string_view problem) const;

  /// Every key's current value, as a flat object.
  Json resolved() const;
  /// Whether a run that changes the key is no longer the same run.
  bool affectsResult(std::string_view key) const;
  /// A line for each key: its value, and whether it is compiled in.
  std::string listing() const;

  /// The declaration of `data.kind`.
  const DataKind &getDataKind() const;

  /// Declares the keys that every recipe has.
  void declareCommonKeys();
  void declare(Key key);
  void declareAll(std::span<const BuiltInKey> table);
  void declareKeysOf(const DataKind &kind);
  /// Gives a key another default, in a recipe's syntax. What the user set
  /// stays.
  void setDefault(KeyName key, std::string expression);
  /// Sets a key to an expression whose paths are relative to `folder`.
  void assign(KeyName key, const syntax::Expr &value,
              const std::filesystem::path &folder);
  /// Applies `section.key=text` from the command line. More dots reach into a
  /// map.
  void set(std::string_view assignment);
  /// The key that `section.key=text` names.
  static std::string_view keyOf(std::string_view assignment);
  /// `optimizer.groups={ a = { lr = 1 } }` is short for an assignment to each
  /// key such as `optimizer.groups.a.lr`. Any other assignment is itself.
  static std::vector<std::string> spellOut(std::string_view assignment);
  void markCompiledIn(std::string_view key);
  /// Refuses any value of the wrong type or outside its range.
  void validate() const;
  Constant get(KeyName key) const;
  const Key &getKey(KeyName key) const;
  /// Why there is no such key, with the nearest one.
  std::string explainUnknown(std::string_view key) const;

private:
  struct Entry {
    Key key;
    std::string expression;
    std::filesystem::path folder;
    /// Where the user set it; empty for a default.
    std::string place;
    /// The source line with a caret, if it was set in a file.
    std::string excerpt;
  };

  const Entry &getEntry(std::string_view key) const;
  Entry &getEntry(std::string_view key);
  /// The key that is `path`, or whose map holds it.
  std::optional<std::string_view> findOwner(std::string_view path) const;
  void requireUnchanged(std::string_view key, const Json &compiled) const;

  std::map<std::string, Entry, std::less<>> entries;
};

inline bool hasAdapter(const Settings &settings) {
  return settings.getString("adapter.kind") != "none";
}

} // namespace ftc

#endif // FTC_SUPPORT_SETTINGS_SETTINGS_H
