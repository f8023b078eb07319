//===- Reference.cpp - The model that a loss compares with ----------------===//

#include "runtime/trainer/loop/Reference.h"

#include "support/Console.h"
#include "support/Error.h"
#include "support/StrayBytes.h"
#include "support/Units.h"

#include <numeric>

using namespace ftc;

static Options nameOrigin(const Json &origin) {
  return {.initFrom = origin.at("source").get<std::string>(), .partial = true};
}

static bool isInPlace(const Json &origin) {
  Options options = nameOrigin(origin);
  return std::filesystem::exists(*options.initFrom) &&
         GivenWeights(options).identify()["hash"] == origin.at("hash");
}

static bool isGiven(const Session &session, const Json &origin) {
  return session.given &&
         session.given->identify()["hash"] == origin.at("hash");
}

bool ftc::namesMovedReference(const Session &session) {
  Json origin = session.folder.readRecord()["progress"]["init_from"];
  return session.options.command == Options::Command::Evaluate &&
         session.plan.functions.contains("score") && !session.reference &&
         !origin.is_null() && isGiven(session, origin) && !isInPlace(origin);
}

/// The weights that `--init-from` gave the run when it began.
static void loadOrigin(const Session &session, const Json &origin) {
  if (isGiven(session, origin)) {
    session.given->load(*session.device, session.base);
    return;
  }
  Options options = nameOrigin(origin);
  if (!isInPlace(origin))
    refuse("the reference is the model that the run began from, and {} no "
           "longer holds it; put it back, or name its new place in --init-from",
           options.initFrom->string());
  GivenWeights(options).load(*session.device, session.base);
}

/// A number such as `adapter.alpha` changes the scores, but not the plan.
static Json listModelSettings(const Settings &settings) {
  Json all = settings.resolved(), chosen;
  for (const auto &[key, value] : all.items())
    if ((key.starts_with("model.") || key.starts_with("adapter.")) &&
        settings.getKey(key).compiledIn)
      chosen[key] = value;
  return chosen;
}

double ftc::consultReference(const Session &session, const Json &origin,
                             std::span<const size_t> examples) {
  if (!session.plan.functions.contains("score"))
    return 0;
  Device &device = *session.device;
  const BaseModel &model =
      session.reference ? *session.reference : session.base;
  bool isOrigin = !session.reference && !origin.is_null();
  Json identity = {model.getHash(),
                   isOrigin ? origin.at("hash") : Json(),
                   session.settings.getInteger("train.seed"),
                   listModelSettings(session.settings),
                   session.planHash,
                   session.recipe.at("definitions"),
                   device.describe(),
                   FTC_VERSION};

  bool isLoaded = false;
  Stopwatch watch;
  auto load = [&] {
    if (std::exchange(isLoaded, true))
      return;
    if (session.reference)
      model.loadBase(device);
    isOrigin ? loadOrigin(session, origin) : model.load(device);
    watch.restart();
  };
  session.task->scoreReference(device, {escapeBytes(identity).dump(), load},
                               examples);
  if (!isLoaded)
    return 0;
  if (session.reference)
    session.base.loadBase(device);
  say("the reference, {}, scored the data in {}",
      isOrigin ? origin.at("source").get<std::string>() : model.describe(),
      formatDuration(watch.seconds()));
  return watch.seconds();
}

std::vector<size_t> ftc::listVisitedExamples(const BatchSampler &sampler,
                                             Progress progress,
                                             size_t examples) {
  std::vector<size_t> visited(examples);
  std::iota(visited.begin(), visited.end(), 0);
  int64_t steps = sampler.countSteps(progress);
  if (progress.epoch > 0 || steps >= sampler.getStepsPerEpoch())
    return visited;
  // Those of the steps already taken count too, so that a resume finds them all
  // in the cache, or else works them out in the same micro-batches.
  visited.clear();
  for (Progress at : {Progress(), progress})
    for (; at.step < steps; sampler.advance(at))
      std::ranges::copy(sampler.getNextExamples(at),
                        std::back_inserter(visited));
  std::ranges::sort(visited);
  visited.erase(std::ranges::unique(visited).begin(), visited.end());
  return visited;
}
