//===- Smoke.cpp - A short trial of all that a run does -------------------===//

#include "runtime/trainer/loop/Smoke.h"

#include "runtime/core/distributed/Signals.h"
#include "runtime/trainer/session/Engine.h"
#include "support/Console.h"
#include "support/Error.h"

#include <cmath>

using namespace ftc;

constexpr int64_t smokeSteps = 2, mostSmokeExamples = 16;

void ftc::prepareSmokeTest(const Json &recipe, Options &options) {
  Settings settings =
      Settings::fromJson(recipe.at("settings"), options.overrides);
  auto set = [&](const char *key, const auto &value) {
    options.overrides.push_back(fmt::format("{}={}", key, value));
  };
  set("train.epochs", "none");
  set("train.steps", smokeSteps);
  set("checkpoint.every", smokeSteps);
  if (settings.hasValue("data.eval"))
    set("eval.every", smokeSteps);
  if (settings.hasValue("data.eval") && !settings.hasValue("eval.limit"))
    set("eval.limit", mostSmokeExamples);
  // The usual scale may spend both steps on coming down.
  if (settings.getString("train.precision") == "f16" &&
      !settings.hasValue("train.loss_scale"))
    set("train.loss_scale_initial", settings.getNumber("train.loss_scale_min"));
  if (RunFolder(options.out).holdsRun())
    options.out /= "smoke";
}

void ftc::discardSmokeTest(const Session &session) {
  namespace fs = std::filesystem;
  const Options &options = session.options;
  fs::path folder = fs::canonical(options.out) / "";
  for (const auto &start : {options.resume, options.initFrom})
    if (start &&
        fs::weakly_canonical(*start).string().starts_with(folder.string()))
      refuse("{} is part of a smoke test, which a run in {} would replace; "
             "choose another --out",
             start->string(), options.out.string());
  session.folder.clear();
}

static void checkSameLoss(Session &session, const Progress &progress) {
  Engine engine(*session.device, *session.task, session.settings, smokeSteps);
  double saved = getMetric(progress.lastEvaluation, "loss");
  double reloaded = engine.evaluate().value().get("loss");
  // Not to the bit, since train.deterministic may be off.
  if (!(std::abs(reloaded - saved) <= 1e-3 * std::abs(saved)))
    fail("the smoke test failed: the evaluation loss was {} before saving, and "
         "is {} after reloading",
         saved, reloaded);
}

void ftc::finishSmokeTest(Session &session) {
  exitOnSignals();
  Device &device = *session.device;
  Checkpoint checkpoint = session.folder.findCheckpoint(std::nullopt).value();
  for (const Variable &parameter : device.plan.withRole(Role::Parameter))
    if (!parameter.frozen)
      device.zero(parameter);
  checkpoint.loadParameters(device);
  checkpoint.loadOptimizerState(device);
  Progress progress = Progress::fromJson(checkpoint.manifest.at("progress"));
  bool hasEvaluated = !progress.lastEvaluation.is_null();
  if (hasEvaluated)
    checkSameLoss(session, progress);
  session.loadExported(session.folder.getFinalPath());
  say("the smoke test passed: two steps, {}, a checkpoint, a reload and an "
      "export. The next run in {} replaces them",
      hasEvaluated ? "an evaluation" : "nothing to evaluate on",
      session.folder.path.string());
}
