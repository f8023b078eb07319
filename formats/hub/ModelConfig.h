//===- ModelConfig.h - A config.json that names no stock model ------------===//

#ifndef FTC_FORMATS_HUB_MODELCONFIG_H
#define FTC_FORMATS_HUB_MODELCONFIG_H

#include "support/Json.h"

namespace ftc {

/// What a model that transformers would compute otherwise is built from.
struct OwnModel {
  /// Where an export keeps `definitions`.
  static constexpr const char *fileName = "definitions.ftc";
  /// The field of config.json that says so.
  static constexpr const char *field = "ftc";

  /// `model.kind`.
  std::string kind;
  /// The text of the definitions that the library lacks.
  std::string definitions;
};

/// Makes transformers refuse `config`, by a `model_type` that it doesn't know.
void disownArchitecture(Json &config, const OwnModel &model);

/// Reads a config.json, with the `model_type` that it had before that.
Json readModelConfig(const std::filesystem::path &path);

} // namespace ftc

#endif // FTC_FORMATS_HUB_MODELCONFIG_H
