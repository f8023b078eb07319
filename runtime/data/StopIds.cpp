//===- StopIds.cpp - The tokens at which a model stops writing ------------===//

#include "runtime/data/StopIds.h"

#include "support/Hub.h"
#include "support/settings/Settings.h"

namespace ftc {

Json readGenerationConfig(const Settings &settings) {
  if (std::optional<std::string> name = settings.findString("model.from"))
    if (auto path = ModelSource(*name).find("generation_config.json"))
      return readJsonObject(*path);
  return Json::object();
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
