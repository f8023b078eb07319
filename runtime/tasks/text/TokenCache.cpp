//===- TokenCache.cpp - Examples that an earlier run encoded --------------===//

#include "runtime/tasks/text/TokenCache.h"

#include "support/Hash.h"
#include "support/StrayBytes.h"
#include "support/settings/Settings.h"

using namespace ftc;

/// Changes with the runtime's code, so that a fix is never hidden by the cache,
/// and an entry's layout needs no version.
constexpr std::string_view sourceHash =
#include "runtime/tasks/SourceHash.inc"
    ;

static Json identifyTokenizer(const Tokenizer &tokenizer) {
  // Some of these come from config.json, which is not among the files.
  Json parts = {tokenizer.size(), tokenizer.leadingIds(),
                tokenizer.eosId().value_or(-1)};
  for (const std::filesystem::path &file : tokenizer.files())
    parts.push_back(hashFile(file));
  return parts;
}

/// A key counts unless it is known not to matter.
static Json identifySettings(const Settings &settings) {
  // The encoder identifies the date, if its template reads it.
  constexpr std::string_view others[] = {
      "data.train",   "data.eval",     "data.limit",        "data.shuffle",
      "data.workers", "data.prefetch", "data.template_date"};
  Json all = settings.resolved(), deciding = Json::object();
  for (const auto &[key, value] : all.items())
    if (key.starts_with("data.") && !std::ranges::count(others, key))
      deciding[key] = {value, settings.hasValue(key),
                       settings.isSetByUser(key)};
  return deciding;
}

TokenCache::TokenCache(const Settings &settings, const Tokenizer &tokenizer,
                       const RowEncoder &encoder, const ExampleLoader &loader)
    : loader(loader), method({sourceHash, identifySettings(settings),
                              identifyTokenizer(tokenizer), encoder.identify(),
                              loader.identify()}) {}

Dataset TokenCache::read(const std::vector<DataFile> &files,
                         size_t limit) const {
  if (combineHashes(files).empty())
    return loader.read(files, limit);
  std::string key = fmt::format("{} {}", escapeBytes(method).dump(), limit);
  for (const DataFile &file : files)
    key += fmt::format(" {}{}", file.hash, file.getExtension());
  if (std::optional<Dataset> cached = Dataset::load(folder, key)) {
    cached->files = files;
    return std::move(*cached);
  }

  Dataset data = loader.read(files, limit);
  // A file that is still being written must not lend its rows to the old hash.
  if (std::ranges::all_of(files, [](const DataFile &file) {
        return hashFile(file.path) == file.hash;
      }))
    data.save(folder, key);
  return data;
}
