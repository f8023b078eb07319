//===- StopIds.cpp - The tokens at which a model stops writing ------------===//

#include "runtime/tasks/text/StopIds.h"

#include "formats/hub/Peft.h"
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

static Json readBaseConfig(const Settings &settings) {
  if (!settings.hasValue("model.from"))
    return Json::object();
  std::optional<std::filesystem::path> path =
      findBaseModel(ModelSource(settings.getString("model.from")))
          .find("config.json");
  return path ? readJsonObject(*path) : Json::object();
}

/// PEFT takes the generation config from the base, so an adapter can name its
/// end only in the tokenizer.
static void nameEndInTokenizer(std::map<std::string, std::string> &files,
                               const std::string &token) {
  // A template that writes `eos_token` would change with it.
  for (const auto &[name, text] : files) {
    bool isConfig = name == "tokenizer_config.json";
    if ((isConfig || name.find("chat_template") != name.npos) &&
        (isConfig ? parseJson(text, name)["chat_template"].dump() : text)
                .find("eos_token") != text.npos)
      return;
  }
  for (const char *name :
       {"tokenizer_config.json", "special_tokens_map.json"}) {
    if (!files.contains(name))
      continue;
    Json config = parseJson(files[name], name);
    config["eos_token"] = token;
    files[name] = config.dump(2) + "\n";
  }
}

void alignEndToken(std::map<std::string, std::string> &files,
                   const Settings &settings, const Tokenizer &tokenizer) {
  Json config = readBaseConfig(settings);
  if (config.empty() || !tokenizer.eosId())
    return;
  constexpr const char *name = "generation_config.json";
  Json generation =
      files.contains(name) ? parseJson(files[name], name) : Json::object();
  std::vector<TokenId> stops = listStopIds(generation);
  // A chat's encoder has added its end of turn, if the base doesn't stop there.
  TokenId end = *tokenizer.eosId();
  std::vector<TokenId> known = readStopIds(settings, tokenizer);
  for (TokenId id : stops)
    if (!std::ranges::count(known, id) && tokenizer.isSpecial(id))
      end = id;
  if (end != tokenizer.eosId())
    nameEndInTokenizer(files, tokenizer.decode(std::array{end}));

  std::vector<TokenId> configured = listStopIds(config);
  if (!std::ranges::count(configured, end))
    files["config.json"] = Json{{"eos_token_id", end}}.dump();
  if (!files.contains(name))
    stops = configured;
  if (std::ranges::count(stops, end))
    return;
  stops.insert(stops.begin(), end);
  generation["eos_token_id"] = stops;
  files[name] = generation.dump(2) + "\n";
}

} // namespace ftc
