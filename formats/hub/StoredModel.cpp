//===- StoredModel.cpp - A model as transformers and PEFT load it ---------===//

#include "formats/hub/StoredModel.h"

#include "formats/hub/ModelConfig.h"
#include "support/Error.h"

using namespace ftc;

namespace fs = std::filesystem;

constexpr const char *tieKey = "tie_word_embeddings";
constexpr const char *headWeight = "lm_head.weight";

/// Whether transformers gives this path to an embedding of tokens or a head.
static bool isTable(const std::string &layer) {
  std::string last = layer.substr(layer.rfind('.') + 1);
  return last == "lm_head" || last == "embed_tokens" || last == "wte";
}

static bool isTableWeight(const StoredTensor &tensor) {
  return tensor.name.ends_with(".weight") && isTable(getLayer(tensor.name)) &&
         tensor.shape.size() == 2 && tensor.getFloatType();
}

/// Only a folder is looked at, since the compiler downloads no model.
static bool storesTwoTables(const ModelSource &model) {
  std::vector<StoredTensor> tables;
  std::error_code absent;
  try {
    for (const fs::path &file : fs::directory_iterator(model.name(), absent))
      if (file.extension() == ".safetensors" &&
          file.filename().string().starts_with("model"))
        std::ranges::copy_if(readSafetensors(file), std::back_inserter(tables),
                             isTableWeight);
  } catch (const InputError &) {
    // Whoever loads the weights will say what is wrong with them.
    return false;
  }
  return tables.size() == 2 && !haveSameValues(tables[0], tables[1]);
}

/// Whether PEFT changes the embedding otherwise than the head.
static bool partsTables(const PeftConfig &config,
                        std::span<const StoredTensor> tensors) {
  auto head = config.tokens.find("lm_head");
  auto sharesTokens = [&](const auto &entry) {
    return entry.first != head->first && entry.second == head->second;
  };
  auto adaptsTable = [](const StoredTensor &tensor) {
    size_t end = tensor.name.find(".lora_");
    return end != std::string::npos && isTable(tensor.name.substr(0, end));
  };
  return (!config.keepsTies &&
          std::ranges::any_of(config.wholeLayers, isTable)) ||
         (head != config.tokens.end() &&
          std::ranges::none_of(config.tokens, sharesTokens)) ||
         std::ranges::any_of(tensors, adaptsTable);
}

StoredConfig::StoredConfig(const ModelSource &source, bool readsWeights) {
  ModelSource base = findBaseModel(source);
  path = base.require("config.json");
  json = readModelConfig(path);
  if (!readsWeights)
    return;
  Json isTied = json.value(tieKey, Json());
  untiesHead = isTied == true && storesTwoTables(base);
  if (std::optional<PeftConfig> adapter = PeftConfig::find(source)) {
    std::vector<StoredTensor> tensors =
        readAdapterTensors(source.require(PeftConfig::weightsName));
    untiesHead |= isTied != false && partsTables(*adapter, tensors);
    // PEFT saves the tables once tokens have been added to them.
    if (auto table = std::ranges::find_if(tensors, isTableWeight);
        table != tensors.end())
      json["vocab_size"] = table->shape[0];
  }
  if (untiesHead)
    json[tieKey] = false;
}

std::vector<StoredTensor>
ftc::readModelTensors(std::span<const fs::path> files,
                      const std::optional<fs::path> &adapter, bool untiesHead) {
  std::vector<StoredTensor> tensors;
  for (const fs::path &file : files)
    std::ranges::move(readSafetensors(file), std::back_inserter(tensors));
  bool wasShared =
      untiesHead && std::ranges::count_if(tensors, isTableWeight) == 1;
  if (wasShared) {
    tensors.push_back(*std::ranges::find_if(tensors, isTableWeight));
    tensors.back().name = headWeight;
  }
  if (!adapter)
    return tensors;

  std::vector<StoredTensor> given = readAdapterTensors(*adapter);
  for (const StoredTensor &tensor : given) {
    if (isAdapterTensor(tensor.name))
      continue;
    // Beneath a low-rank term, PEFT loads into the matrix that both share.
    bool isForBoth =
        wasShared && isTableWeight(tensor) &&
        std::ranges::any_of(given, [&](const StoredTensor &other) {
          return other.name.starts_with(getLayer(tensor.name) + ".lora_");
        });
    bool isNew = true;
    for (StoredTensor &old : tensors)
      // The model's own names may lack their first part.
      if (old.name == tensor.name ||
          old.name == tensor.name.substr(tensor.name.find('.') + 1) ||
          (isForBoth && isTableWeight(old))) {
        std::string name = old.name;
        old = tensor;
        old.name = name;
        isNew = false;
      }
    if (isNew)
      tensors.push_back(tensor);
  }
  return tensors;
}
