//===- Export.cpp - Writing a Hugging Face folder -------------------------===//

#include "runtime/trainer/checkpoint/Export.h"

#include "runtime/trainer/checkpoint/StagedFolder.h"
#include "runtime/trainer/checkpoint/Transfer.h"
#include "support/Error.h"

using namespace ftc;

namespace fs = std::filesystem;

constexpr const char *evaluationFile = "evaluation.json";

/// Transformers 4 writes `torch_dtype`; 5 writes `dtype`, and reads either.
static void setConfigDType(Json &config, DType dtype) {
  if (config.contains("torch_dtype") || !config.contains("dtype"))
    config["torch_dtype"] = getTorchName(dtype);
  if (config.contains("dtype"))
    config["dtype"] = getTorchName(dtype);
}

Exporter::Exporter(Json config,
                   const std::map<std::string, std::string> &taskFiles,
                   DType dtype, std::optional<Adapter> adapter, bool merges,
                   uint64_t seed, const std::optional<OwnModel> &own)
    : dtype(dtype), adapter(std::move(adapter)), merges(merges), seed(seed) {
  if (merges && !this->adapter)
    refuse("--merge: this recipe has no adapter to merge");
  files = taskFiles;
  if (auto changes = files.extract("config.json"))
    config.update(Json::parse(changes.mapped()));
  if (own && !config.is_null()) {
    disownArchitecture(config, *own);
    if (this->adapter)
      this->adapter->ownModel = config[OwnModel::field];
  }
  if (own && !own->definitions.empty())
    files[OwnModel::fileName] = own->definitions;
  // transformers takes a folder with a config.json for a whole model.
  if ((!this->adapter || merges) && !config.is_null()) {
    setConfigDType(config, dtype);
    files["config.json"] = config.dump(2) + "\n";
  }
}

void Exporter::write(const Device &device, const fs::path &folder,
                     const Json &evaluation) const {
  device.onFirstRank([&] { writeHere(device, folder, evaluation); });
}

void Exporter::writeHere(const Device &device, const fs::path &folder,
                         const Json &evaluation) const {
  StagedFolder staged(folder);
  fs::path whole = staged.path() / "model.safetensors";
  if (!adapter)
    saveVariables(device, Role::Parameter, whole, dtype, seed);
  else if (merges)
    saveMergedModel(device, *adapter, whole, dtype, seed);
  else
    saveAdapter(device, *adapter, staged.path(), dtype, seed);
  for (const auto &[name, contents] : files) {
    createFolders((staged.path() / name).parent_path());
    writeFile(staged.path() / name, contents);
  }
  if (!evaluation.is_null())
    writeFile(staged.path() / evaluationFile, evaluation.dump() + "\n");
  staged.commit();
}

bool Exporter::holdsWeights(const fs::path &folder) {
  return fs::exists(folder / "model.safetensors") ||
         fs::exists(folder / PeftConfig::weightsName);
}

Json Exporter::readEvaluation(const fs::path &folder) {
  std::ifstream file(folder / evaluationFile);
  Json event = Json::parse(file, nullptr, /*allow_exceptions=*/false);
  return event.contains("step") && event["step"].is_number() ? event : Json();
}

uint64_t Exporter::countBytes(const Plan &plan) const {
  uint64_t bytes = countSavedBytes(plan, Role::Parameter, dtype);
  for (const std::string &name :
       adapter ? adapter->carried : std::set<std::string>())
    if (const Variable *weight = plan.find(name))
      bytes += weight->elements() * getByteWidth(weight->dtype);
  for (const auto &[name, contents] : files)
    bytes += contents.size();
  return bytes;
}
