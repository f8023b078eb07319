//===- Peft.cpp - Model folders that hold only an adapter -----------------===//

#include "formats/hub/Peft.h"

#include "formats/hub/ModelConfig.h"
#include "support/Error.h"

using namespace ftc;

constexpr const char *ownType = "FTC_LORA";

static bool isOff(const Json &value) {
  return value.empty() || value == false || value == "none";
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
        "rank_pattern", "alpha_pattern", "modules_to_save", "layer_replication",
        "trainable_token_indices", "alora_invocation_tokens",
        "target_parameters"})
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
                    .isTransposed = json["fan_in_fan_out"] == true,
                    .ownModel = json[OwnModel::field]};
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
  if (!ownModel.is_null())
    json[OwnModel::field] = ownModel;
  return json;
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
