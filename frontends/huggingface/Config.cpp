//===- Config.cpp - A model's config.json, in either layout ---------------===//

#include "frontends/huggingface/Config.h"

#include "formats/hub/ModelConfig.h"
#include "support/Error.h"

namespace ftc::huggingface {

/// Tables of RoPE's settings: that of transformers 5, then that of 4.
static constexpr std::array ropeTables = {"rope_parameters", "rope_scaling"};
/// RoPE's settings that transformers 4 keeps at the top level.
static constexpr std::array ropeScalars = {
    "rope_theta", "partial_rotary_factor", "original_max_position_embeddings"};

static Json gatherRopeParameters(const Json &config, const std::string &file) {
  Json merged = Json::object();
  auto add = [&](const std::string &key, const Json &value) {
    if (value.is_null())
      return;
    if (value.is_object())
      refuse("{}: RoPE settings for each layer type are not implemented", file);
    if (merged.contains(key) && merged[key] != value)
      refuse("{}: RoPE's {} is given as both {} and {}; remove one", file, key,
             abbreviate(merged[key]), abbreviate(value));
    merged[key] = value;
  };
  for (const char *name : ropeTables) {
    Json table = config.value(name, Json());
    if (!table.is_null() && !table.is_object())
      refuse("{}: {} must be an object or null", file, name);
    for (const auto &[key, value] : table.items())
      add(key == "type" ? "rope_type" : key, value);
  }
  for (const char *name : ropeScalars)
    add(name, config.value(name, Json()));
  if (merged.contains("factor") && !merged.contains("rope_type"))
    refuse("{}: RoPE has a scaling factor but no rope_type", file);
  return merged;
}

Config::Config(const std::filesystem::path &path)
    : Config(path, readModelConfig(path)) {}

Config::Config(const std::filesystem::path &path, Json contents)
    : file(path), written(std::move(contents)), normalized(written) {
  normalized["rope_parameters"] = gatherRopeParameters(written, path.string());
  if (find("quantization_config") && !written["quantization_config"].is_null())
    refuse("{}: quantized models are not supported; use the model that this "
           "one was quantized from",
           path.string());
}

const Json *Config::find(std::string_view key) {
  std::string head(key.substr(0, key.find('.')));
  reads.insert(head);
  if (head == "rope_parameters") {
    reads.insert(ropeTables.begin(), ropeTables.end());
    reads.insert(ropeScalars.begin(), ropeScalars.end());
  }
  const Json *value = &normalized;
  for (size_t start = 0; start <= key.size();) {
    std::string_view part = key.substr(start, key.find('.', start) - start);
    auto found = value->find(std::string(part));
    if (found == value->end())
      return nullptr;
    value = &*found;
    start += part.size() + 1;
  }
  return value;
}

} // namespace ftc::huggingface
