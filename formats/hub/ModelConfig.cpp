//===- ModelConfig.cpp - A config.json that names no stock model ----------===//

#include "formats/hub/ModelConfig.h"

using namespace ftc;

void ftc::disownArchitecture(Json &config, const OwnModel &model) {
  Json mark = {{"model", model.kind},
               {"has_definitions", !model.definitions.empty()},
               {"model_type", config["model_type"]}};
  config[OwnModel::field] = mark;
  config["model_type"] = OwnModel::field;
  config.erase("architectures");
  config.erase("auto_map");
}

Json ftc::readModelConfig(const std::filesystem::path &path) {
  Json config = readJsonObject(path);
  if (Json::json_pointer former("/ftc/model_type"); config.contains(former))
    config["model_type"] = Json(config[former]);
  return config;
}
