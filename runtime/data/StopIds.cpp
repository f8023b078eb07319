//===- StopIds.cpp - The tokens at which a model stops writing ------------===//

#include "runtime/data/StopIds.h"

#include "support/Peft.h"
#include "support/settings/Settings.h"

namespace ftc {

std::optional<std::filesystem::path>
findGenerationConfig(const Settings &settings) {
  constexpr const char *file = "generation_config.json";
  if (!settings.hasValue("model.from"))
    return std::nullopt;
  ModelSource source(settings.getString("model.from"));
  std::optional<std::filesystem::path> path = source.find(file);
  return path ? path : findBaseModel(source).find(file);
}

Json readGenerationConfig(const Settings &settings) {
  std::optional<std::filesystem::path> path = findGenerationConfig(settings);
  return path ? readJsonObject(*path) : Json::object();
}

std::vector<TokenId> listStopIds(const Json &generationConfig) {
  std::vector<TokenId> ids;
  // A single number iterates as a list of one.
  for (const Json &id : generationConfig.value("eos_token_id", Json()))
    if (id.is_number_unsigned())
      ids.push_back(id);
  return ids;
}

std::vector<TokenId> readStopIds(const Settings &settings,
                                 const Tokenizer &tokenizer) {
  std::vector<TokenId> ids = listStopIds(readGenerationConfig(settings));
  // With another model's tokenizer, the numbers mean something else.
  if (settings.hasValue("model.tokenizer"))
    std::erase_if(ids, [&](TokenId id) { return !tokenizer.isSpecial(id); });
  if (std::optional<TokenId> eos = tokenizer.eosId()) {
    std::erase(ids, *eos);
    ids.insert(ids.begin(), *eos);
  }
  return ids;
}

} // namespace ftc
