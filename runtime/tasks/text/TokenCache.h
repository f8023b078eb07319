//===- TokenCache.h - Examples that an earlier run encoded ----------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_TOKENCACHE_H
#define FTC_RUNTIME_TASKS_TEXT_TOKENCACHE_H

#include "runtime/tasks/text/ExampleLoader.h"

namespace ftc {

/// Keeps examples in `$XDG_CACHE_HOME/ftc/tokens`, by the contents of all that
/// decides them. So files that were moved are found, and edited ones are not.
class TokenCache {
public:
  TokenCache(const Settings &settings, const Tokenizer &tokenizer,
             const RowEncoder &encoder, const ExampleLoader &loader);

  /// What `ExampleLoader::read` gives.
  Dataset read(const std::vector<DataFile> &files, size_t limit) const;

private:
  const ExampleLoader &loader;
  CacheFolder folder{"tokens"};
  /// The part of a key that is the same for all files.
  Json method;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_TOKENCACHE_H
