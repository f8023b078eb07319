//===- Checkpoint.cpp - All that an exact resume needs --------------------===//

#include "runtime/trainer/checkpoint/Checkpoint.h"

#include "runtime/trainer/checkpoint/Migration.h"
#include "runtime/trainer/checkpoint/StagedFolder.h"
#include "runtime/trainer/checkpoint/Transfer.h"
#include "runtime/trainer/checkpoint/Weights.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/StrayBytes.h"

using namespace ftc;

namespace fs = std::filesystem;

constexpr int formatVersion = 1;
constexpr const char *manifestFile = "manifest.json";
constexpr const char *modelFile = "model.safetensors";
constexpr const char *optimizerFile = "optimizer.safetensors";

static std::string hashManifest(Json manifest) {
  manifest.erase("xxh3_128");
  return hashBytes(manifest.dump());
}

Checkpoint::Checkpoint(fs::path path) : folder(std::move(path)) {
  Json json;
  try {
    // Within the limits on size and nesting, since hashing it recurses.
    json = readJsonObject(folder / manifestFile);
  } catch (const InputError &) {
    return;
  }
  bool hasChecksum = json.contains("xxh3_128");
  // A flipped bit can raise the version too, and is no reason to stop.
  if (hasChecksum && json["xxh3_128"] != hashManifest(json))
    return;
  if (json["format_version"].is_number() &&
      json["format_version"] > formatVersion)
    refuse("{} has format version {}, and this trainer reads up to {}; "
           "recompile it with a newer ftc",
           folder.string(), json["format_version"].dump(), formatVersion);
  if (hasChecksum)
    manifest = migrateRecord(restoreBytes(std::move(json)));
}

void Checkpoint::write(const fs::path &folder, const VariableSource &source,
                       int64_t sequence, const Json &contents) {
  StagedFolder staged(folder);
  Json manifest = {{"format_version", formatVersion}, {"sequence", sequence}};
  for (auto [name, role] : {std::pair(modelFile, Role::Parameter),
                            std::pair(optimizerFile, Role::State)}) {
    fs::path path = staged.path() / name;
    std::string hash = saveVariables(source, role, path);
    manifest["files"][name] = {{"bytes", fs::file_size(path)},
                               {"xxh3_128", hash}};
  }
  manifest.update(escapeBytes(contents));
  manifest["xxh3_128"] = hashManifest(manifest);
  writeFile(staged.path() / manifestFile, manifest.dump(2) + "\n");
  staged.commit();
}

std::optional<std::string> Checkpoint::findDamage() const {
  if (manifest.is_null())
    return fmt::format("{} is missing or damaged", manifestFile);
  for (const char *name : {modelFile, optimizerFile}) {
    const Json &expected = manifest.at("files").at(name);
    if (!fs::is_regular_file(folder / name))
      return fmt::format("{} is missing", name);
    if (expected.at("bytes") != fs::file_size(folder / name))
      return fmt::format("{} has the wrong size", name);
    if (expected.at("xxh3_128") != hashFile(folder / name))
      return fmt::format("{} has the wrong checksum", name);
  }
  return std::nullopt;
}

void Checkpoint::loadParameters(Device &device) const {
  loadVariables(device, Role::Parameter, std::array{folder / modelFile});
}

void Checkpoint::loadOptimizerState(Device &device) const {
  loadVariables(device, Role::State, std::array{getOptimizerFile()});
}

fs::path Checkpoint::getOptimizerFile() const { return folder / optimizerFile; }

std::vector<fs::path> Checkpoint::listFiles() const {
  return {folder / manifestFile, folder / modelFile, folder / optimizerFile};
}

int64_t Checkpoint::sequence() const {
  return manifest.is_null() ? 0 : manifest.at("sequence").get<int64_t>();
}

static bool isCheckpointName(std::string_view name) {
  constexpr std::string_view prefix = "step-";
  return name.starts_with(prefix) && name != prefix &&
         name.find_first_not_of("0123456789", prefix.size()) == name.npos;
}

std::vector<Checkpoint> CheckpointStore::list() const {
  std::vector<Checkpoint> checkpoints;
  if (!fs::is_directory(folder))
    return checkpoints;
  for (const fs::path &path : fs::directory_iterator(folder))
    if (isCheckpointName(path.filename().string()))
      checkpoints.emplace_back(path);
  std::ranges::sort(checkpoints, std::greater<>(), &Checkpoint::sequence);
  return checkpoints;
}

std::optional<Checkpoint>
CheckpointStore::findNewest(std::vector<Damaged> &damaged) const {
  std::optional<Checkpoint> newest;
  for (const Checkpoint &checkpoint : list()) {
    // One without a manifest sorts last, but may well have been the newest.
    if (newest && !checkpoint.manifest.is_null())
      continue;
    if (std::optional<std::string> reason = checkpoint.findDamage())
      damaged.push_back({checkpoint.folder, *reason});
    else
      newest = checkpoint;
  }
  return newest;
}

void CheckpointStore::setAside(const Damaged &checkpoint) {
  fs::path aside = checkpoint.folder.string() + ".damaged";
  if (fs::exists(aside))
    discardFolder(aside);
  renameDurably(checkpoint.folder, aside);
}

/// A reader on a network folder can hold up a removal, which is no reason to
/// end a run.
static void pruneCheckpoint(const fs::path &folder) {
  try {
    discardFolder(folder);
  } catch (const fs::filesystem_error &error) {
    say("warning: the old checkpoint {} can't be removed: {}", folder.string(),
        error.code().message());
  }
}

fs::path CheckpointStore::save(const VariableSource &source, int64_t step,
                               const Json &contents,
                               std::optional<int64_t> keep) const {
  if (keep || lastSequence == 0) {
    std::vector<Checkpoint> present = list();
    lastSequence = present.empty() ? 0 : present[0].sequence();
  }
  fs::path path = getPath(step);
  Checkpoint::write(path, source, ++lastSequence, contents);
  // The store's own name is new too.
  if (lastSequence == 1)
    syncPath(folder / "..");
  if (!keep)
    return path;

  Json::json_pointer field("/progress/best_checkpoint");
  fs::path best =
      getPath(contents.contains(field) ? int64_t(contents[field]) : -1);
  std::vector<Checkpoint> checkpoints = list();
  for (size_t i = *keep; i < checkpoints.size(); ++i)
    if (checkpoints[i].folder != best)
      pruneCheckpoint(checkpoints[i].folder);
  return path;
}
