//===- Import.h - A DeepSpeed JSON, as settings ---------------------------===//

#ifndef FTC_FRONTENDS_DEEPSPEED_IMPORT_H
#define FTC_FRONTENDS_DEEPSPEED_IMPORT_H

#include "support/settings/Settings.h"

namespace ftc::deepspeed {

struct ImportedConfig {
  /// On the keys that have no effect.
  std::vector<std::string> notes;
  /// The rows of `Settings::toJson` that `sharding.deepspeed_version = 1` would
  /// change, for a trainer that goes on with such a run.
  Json firstReading = Json::object();
  /// From each setting that the file fixes to its `value` and the `origin` of
  /// that, so that a trainer can refuse another.
  Json fixed = Json::object();
};

/// Applies the file that `sharding.deepspeed` names, if any, and refuses one
/// that contradicts the recipe.
ImportedConfig importConfig(Settings &settings);

} // namespace ftc::deepspeed

#endif // FTC_FRONTENDS_DEEPSPEED_IMPORT_H
