//===- Peft.cpp - Model folders that hold only an adapter -----------------===//

#include "formats/hub/Peft.h"

#include "formats/hub/ModelConfig.h"
#include "support/Error.h"

#include <set>

using namespace ftc;

constexpr const char *ownType = "FTC_LORA";

static bool isOff(const Json &value) {
  return value.empty() || value == false || value == "none";
}

static std::map<std::string, std::vector<int64_t>>
readTokens(const Json &given, const std::filesystem::path &path) {
  Json layers = given.is_array() ? Json::object({{"", given}}) : given;
  std::map<std::string, std::vector<int64_t>> tokens;
  for (const auto &[layer, ids] : layers.items()) {
    if (!ids.is_array() ||
        !std::ranges::all_of(ids, &Json::is_number_unsigned) ||
        ids.get<std::set<int64_t>>().size() != ids.size())
      refuse("{}: trainable_token_indices must list distinct ids of tokens",
             path.string());
    ids.get_to(tokens[layer]);
  }
  return tokens;
}

std::optional<PeftConfig> PeftConfig::find(const ModelSource &source) {
  std::optional<std::filesystem::path> path = source.find(fileName);
  if (!path)
    return std::nullopt;
  Json json = readJsonObject(*path);
  auto unsupported = [&](std::string_view key) {
    refuse("{}: {} = {} is not implemented; merge the adapter with PEFT, and "
           "give the merged model",
           path->string(), key, json[key].dump());
  };
  if (json["peft_type"] != "LORA" && json["peft_type"] != ownType)
    unsupported("peft_type");
  for (const char *key :
       {"use_dora", "use_rslora", "use_qalora", "bias", "lora_bias",
        "rank_pattern", "alpha_pattern", "layer_replication",
        "alora_invocation_tokens", "target_parameters"})
    if (!isOff(json[key]))
      unsupported(key);
  // The others, such as PiSSA, change the base's weights too.
  if (const Json &init = json["init_lora_weights"];
      init.is_string() && init != "gaussian" && init != "eva" &&
      init != "orthogonal")
    unsupported("init_lora_weights");
  if (!json["r"].is_number_integer() || json["r"] < 1 ||
      !json["lora_alpha"].is_number())
    refuse("{}: expected the numbers r and lora_alpha", path->string());

  PeftConfig config{.rank = json["r"],
                    .alpha = json["lora_alpha"],
                    .keepsTies = json["ensure_weight_tying"] == true,
                    .tokens =
                        readTokens(json["trainable_token_indices"], *path),
                    .isTransposed = json["fan_in_fan_out"] == true,
                    .ownModel = json[OwnModel::field]};
  for (const Json &layer : json["modules_to_save"]) {
    if (!layer.is_string())
      refuse("{}: modules_to_save must list names of layers", path->string());
    config.wholeLayers.push_back(layer);
  }
  if (const Json &base = json["base_model_name_or_path"]; base.is_string())
    config.base = base;
  if (const Json &revision = json["revision"];
      revision.is_string() && !config.base.empty())
    config.base += "@" + revision.get<std::string>();
  if (auto record = source.find(baseRecordName))
    if (Json hash = readJsonObject(*record)["hash"]; hash.is_string())
      config.baseHash = hash;
  return config;
}

Json PeftConfig::toJson() const {
  size_t at = isHubId(base) ? base.find('@') : base.npos;
  Json json = {
      {"peft_type", ownModel.is_null() ? "LORA" : ownType},
      {"task_type", "CAUSAL_LM"},
      {"base_model_name_or_path",
       base.empty() ? Json() : Json(base.substr(0, at))},
      {"revision", at == base.npos ? Json() : Json(base.substr(at + 1))},
      {"r", rank},
      {"lora_alpha", alpha},
      {"lora_dropout", dropout},
      {"target_modules", targets},
      {"fan_in_fan_out", isTransposed},
      {"bias", "none"},
      {"inference_mode", true}};
  // Older versions of PEFT refuse keys that they don't know.
  if (!wholeLayers.empty())
    json["modules_to_save"] = wholeLayers;
  if (keepsTies)
    json["ensure_weight_tying"] = true;
  if (!tokens.empty())
    json["trainable_token_indices"] = tokens;
  if (!ownModel.is_null())
    json[OwnModel::field] = ownModel;
  return json;
}

std::vector<int64_t> ftc::readTokensOf(const std::filesystem::path &file,
                                       const StoredTensor &rows,
                                       int64_t tableRows) {
  std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  PeftConfig config =
      PeftConfig::find(ModelSource(folder)).value_or(PeftConfig());
  std::string layer = "." + getLayer(getLayer(rows.name));
  for (const auto &[end, ids] : config.tokens)
    // A tied head has the rows of the one table that is listed.
    if ((config.tokens.size() == 1 || layer.ends_with("." + end)) &&
        rows.shape.size() == 2 && rows.shape[0] == std::ssize(ids) &&
        std::ranges::all_of(
            ids, [&](int64_t id) { return id >= 0 && id < tableRows; }))
      return ids;
  refuse("{}: each row of {} needs a token of the model, under "
         "trainable_token_indices in the {} beside it",
         file.string(), rows.name, PeftConfig::fileName);
}

std::string ftc::getLayer(const std::string &tensor) {
  return tensor.substr(0, tensor.rfind('.'));
}

static bool contains(std::string_view name, std::string_view part) {
  return name.find(part) != name.npos;
}

bool ftc::isAdapterTensor(std::string_view name) {
  return name.ends_with(".lora_A.weight") || name.ends_with(".lora_B.weight") ||
         name.ends_with(".lora_embedding_A") ||
         name.ends_with(".lora_embedding_B") ||
         contains(name, PeftConfig::tokenAdapter);
}

std::vector<StoredTensor>
ftc::readAdapterTensors(const std::filesystem::path &path) {
  std::vector<StoredTensor> tensors = readSafetensors(path);
  std::erase_if(tensors, [](const StoredTensor &tensor) {
    return contains(tensor.name, ".modules_to_save.") ||
           contains(tensor.name, ".original_module.") ||
           tensor.name.ends_with(".default");
  });
  for (StoredTensor &tensor : tensors)
    for (std::string_view part :
         {PeftConfig::prefix, {"token_adapter.base_layer."}, {"base_layer."}})
      if (size_t at = tensor.name.find(part); at != std::string::npos)
        tensor.name.erase(at, part.size());
  return tensors;
}

ModelSource ftc::findBaseModel(const ModelSource &source) {
  std::optional<PeftConfig> config = PeftConfig::find(source);
  if (!config)
    return source;
  // As in transformers, an adapter beside a whole model is for that model.
  if (source.find("config.json") &&
      (source.find("model.safetensors") ||
       source.find("model.safetensors.index.json")))
    return source;
  if (config->base.empty())
    refuse("{}: base_model_name_or_path names no model; set it, or give a "
           "merged model",
           source.require(PeftConfig::fileName).string());
  try {
    return ModelSource(config->base);
  } catch (const InputError &error) {
    refuse(
        "the adapter '{}' needs its base model: {}. If it has moved, correct "
        "base_model_name_or_path in {}",
        source.name(), error.what(), PeftConfig::fileName);
  }
}
