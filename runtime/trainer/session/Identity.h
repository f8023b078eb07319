//===- Identity.h - What makes two runs the same run ----------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_IDENTITY_H
#define FTC_RUNTIME_TRAINER_SESSION_IDENTITY_H

#include "support/settings/Settings.h"

namespace ftc {

/// The part of run.json and of a manifest that a resume compares.
class Identity {
public:
  Identity(const Settings &settings, Json inputs,
           std::vector<std::string> allowedChanges);

  /// The fields `settings` and `inputs`.
  Json toJson() const;

  /// Refuses to go on from `record`, a document with those fields, if a key
  /// that starts with `prefix` and affects the result has changed unallowed.
  void checkAgainst(const Json &record, const std::filesystem::path &origin,
                    std::string_view prefix = "") const;

  /// Whether a key that starts with one of these is not as it was in `record`.
  bool hasChanged(const Json &record,
                  std::initializer_list<const char *> keys) const;

private:
  bool affectsResult(const std::string &key) const;

  /// From each key that changed to how.
  std::map<std::string, std::string> findChanges(const Json &record) const;

  const Settings &settings;
  /// From a key that names files to their `source`, `hash` and, for data,
  /// `examples_hash`. Files that keep either hash are the same, wherever they
  /// are and however they were saved.
  Json inputs;
  std::vector<std::string> allowedChanges;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_IDENTITY_H
