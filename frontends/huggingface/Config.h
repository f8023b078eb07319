//===- Config.h - A model's config.json, in either layout -----------------===//

#ifndef FTC_FRONTENDS_HUGGINGFACE_CONFIG_H
#define FTC_FRONTENDS_HUGGINGFACE_CONFIG_H

#include "support/Json.h"

#include <set>

namespace ftc::huggingface {

/// Presents a config of transformers 4 or 5 in the layout of 5, and remembers
/// which keys were read.
class Config {
public:
  /// Refuses a file whose two layouts disagree.
  explicit Config(const std::filesystem::path &path);
  Config(const std::filesystem::path &path, Json contents);

  /// The value of a key, with dots for nesting, or null if it is absent.
  const Json *find(std::string_view key);

  const std::filesystem::path &path() const { return file; }
  const Json &asWritten() const { return written; }
  /// The top-level keys of the file that decide what `find` has returned.
  const std::set<std::string> &keysRead() const { return reads; }

private:
  std::filesystem::path file;
  Json written;
  Json normalized;
  std::set<std::string> reads;
};

} // namespace ftc::huggingface

#endif // FTC_FRONTENDS_HUGGINGFACE_CONFIG_H
