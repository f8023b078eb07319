//===- GivenWeights.cpp - The weights that --init-from names --------------===//

#include "runtime/trainer/session/GivenWeights.h"

#include "runtime/trainer/session/Agreement.h"
#include "runtime/trainer/session/Progress.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Hash.h"

using namespace ftc;

namespace fs = std::filesystem;

GivenWeights::GivenWeights(const Options &options)
    : path(options.initFrom.value()), options(options) {
  if (!fs::exists(path))
    refuse("--init-from {}: no such file or folder", path.string());
  if (fs::exists(path / "run.json"))
    refuse("--init-from {}: this is a whole run; name its best/, its final/ or "
           "one of its checkpoints/",
           path.string());
  if (fs::exists(path / "manifest.json")) {
    if (auto damage = checkpoint.emplace(path).findDamage())
      refuse("--init-from {}: {}", path.string(), *damage);
  } else if (options.keepOptimizer) {
    refuse("--keep-optimizer needs a checkpoint such as "
           "RUN/checkpoints/step-100, and {} is not one",
           path.string());
  }
  files = fs::is_directory(path)
              ? findWeightFiles(ModelSource(fs::absolute(path)))
              : std::vector{path};
  requireSameWeights(files);
}

Json GivenWeights::identify() const {
  Hasher hasher;
  for (const fs::path &file : files)
    hasher.update(hashFile(file));
  return {{"source", path.string()},
          {"hash", hasher.hex()},
          {"keep_optimizer", options.keepOptimizer}};
}

void GivenWeights::loadRole(Device &device, Role role,
                            std::span<const fs::path> sources,
                            const ExtraTensors &extras) const {
  std::string unmatched;
  try {
    if (options.partial)
      unmatched = loadMatchingVariables(device, role, sources, extras);
    else
      loadVariables(device, role, sources, extras);
  } catch (const InputError &error) {
    refuse("--init-from: {}{}", error.what(),
           options.partial ? "" : "\nTo load those that match, add --partial.");
  }
  if (!unmatched.empty())
    say("note: --partial left out of {}:{}", sources[0].string(), unmatched);
}

/// The adapter that a checkpoint holds, if it holds one. Its base is not named.
static std::optional<PeftConfig> findAdapter(const Checkpoint &checkpoint) {
  const Json &settings = checkpoint.manifest.at("settings");
  if (!settings.contains("adapter.rank"))
    return std::nullopt;
  return PeftConfig{.rank = settings.at("adapter.rank"),
                    .alpha = settings.at("adapter.alpha")};
}

static std::optional<PeftConfig> findAdapter(const fs::path &weights) {
  if (weights.filename() != PeftConfig::weightsName)
    return std::nullopt;
  return PeftConfig::find(ModelSource(fs::absolute(weights).parent_path()));
}

/// An adapter's tensors fit under any alpha and on any base of the same shape.
static void checkAdapter(const fs::path &path,
                         const std::optional<PeftConfig> &given,
                         const std::optional<PeftConfig> &own) {
  if (given && !own)
    refuse("--init-from {}: this is an adapter, and the recipe has none; give "
           "an adapter's folder as model.from, which merges it into its base",
           path.string());
  if (!given && own && fs::is_directory(path))
    refuse("--init-from {}: this is no adapter, and the recipe trains only "
           "one; give a whole model's folder as model.from",
           path.string());
  if (!given)
    return;
  if (given->rank != own->rank || given->alpha != own->alpha)
    refuse("--init-from {}: this is an adapter with rank = {} and alpha = {}; "
           "give the recipe's adapter the same",
           path.string(), given->rank, given->alpha);
  if (!given->baseHash.empty() && given->baseHash != own->baseHash)
    refuse("--init-from {}: this adapter was trained on other weight files "
           "than model.from's, those of {}. Give that as model.from, or remove "
           "the adapter's {} to apply it to these",
           path.string(), given->base, PeftConfig::baseRecordName);
  // PEFT records only a name, which the same weights may not have here.
  if (given->baseHash.empty() && !given->base.empty() &&
      !own->base.starts_with(given->base))
    say("warning: {} was trained on {}, which is not model.from", path.string(),
        given->base);
}

int64_t GivenWeights::load(Device &device, const BaseModel &base) const {
  checkAdapter(path,
               checkpoint ? findAdapter(*checkpoint) : findAdapter(files[0]),
               base.getAdapter());
  if (options.partial)
    base.load(device);
  loadRole(device, Role::Parameter, files, base.getExtraTensors());
  if (!options.keepOptimizer)
    return 0;
  loadRole(device, Role::State, std::array{checkpoint->getOptimizerFile()}, {});
  return Progress::fromJson(checkpoint->manifest.at("progress")).countUpdates();
}
