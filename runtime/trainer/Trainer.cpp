//===- Trainer.cpp - The program that ftc compile writes ------------------===//

#include "runtime/trainer/Trainer.h"

#include "runtime/core/distributed/LocalRanks.h"
#include "runtime/core/distributed/Ranks.h"
#include "runtime/core/distributed/Signals.h"
#include "runtime/core/distributed/Starter.h"
#include "runtime/core/plan/Encoding.h"
#include "runtime/trainer/inspect/Profile.h"
#include "runtime/trainer/inspect/TrialStep.h"
#include "runtime/trainer/loop/Reference.h"
#include "runtime/trainer/loop/Smoke.h"
#include "runtime/trainer/loop/StartingPoint.h"
#include "runtime/trainer/loop/TrainedWeights.h"
#include "runtime/trainer/loop/TrainingLoop.h"
#include "runtime/trainer/selftest/SelfTest.h"
#include "runtime/trainer/session/Agreement.h"
#include "runtime/trainer/session/BundledPaths.h"
#include "runtime/trainer/session/RunSettings.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/StrayBytes.h"

using namespace ftc;

namespace fs = std::filesystem;

static int train(Session &session) {
  StartingPoint start = chooseStartingPoint(session);
  if (start.isComplete)
    return 0;
  int status = TrainingLoop(session, std::move(start.checkpoint)).run();
  if (status == 0 && session.options.smoke)
    finishSmokeTest(session);
  return status;
}

/// It may overwrite the parameters, so it comes before they are loaded.
static void scoreReferenceForEvaluation(const Session &session) {
  const std::optional<fs::path> &resume = session.options.resume;
  Json record =
      resume ? Checkpoint(*resume).manifest : session.folder.readRecord();
  consultReference(session, record["progress"]["init_from"], {});
}

static Engine createEvaluator(const Session &session,
                              const Progress &progress) {
  BatchSampler sampler(session.settings, session.task->countTrainingExamples());
  return {*session.device, *session.task, session.settings,
          sampler.countSteps(progress)};
}

static int evaluate(Session &session) {
  if (!session.task->hasEvaluationSet())
    refuse("there is nothing to evaluate on; give --set data.eval=PATH");
  scoreReferenceForEvaluation(session);
  Progress progress = loadWeightsToUse(session);
  Engine engine = createEvaluator(session, progress);
  if (!printOutput(engine.evaluate()->toEvent("eval", progress.step).dump()))
    fail("cannot write to standard output");
  try {
    if (Ranks::get().isFirst())
      session.task->saveEvaluation(session.folder.path / "eval" / "latest");
  } catch (const std::runtime_error &error) {
    // The run may be someone else's, and the scores stand without this.
    say("warning: {}", error.what());
  }
  return 0;
}

static int generate(Session &session) {
  loadWeightsToUse(session);
  session.format->generate(*session.device, session.options.generation);
  return 0;
}

static void requireNewFolder(const std::optional<fs::path> &to) {
  if (to && fs::exists(*to) && !(fs::is_directory(*to) && fs::is_empty(*to)))
    refuse("--to {}: it exists; name a new or empty folder", to->string());
}

static int exportModel(Session &session) {
  RunFolder &folder = session.folder;
  const std::optional<fs::path> &to = session.options.to;
  requireNewFolder(to);
  if (!to && session.options.merge)
    refuse("--merge would replace the run's adapter; give --to DIR as well");
  if (!to && session.given)
    refuse("--init-from is no part of the run in {}; give --to DIR as well",
           folder.path.string());
  if (!to && session.options.resume && fs::exists(folder.getFinalPath()))
    refuse("this checkpoint would replace {}; give --to DIR as well",
           folder.getFinalPath().string());
  Exporter exporter = session.createExporter();
  bool showsRounding =
      exporter.rounds() && session.task && session.task->hasEvaluationSet();
  if (showsRounding)
    scoreReferenceForEvaluation(session);
  std::optional<TrainedWeights> weights = loadTrainedWeights(session);
  if (!weights)
    refuse("{} holds no checkpoint; give a run's --out, or --resume CHECKPOINT",
           folder.path.string());
  if (!to && Ranks::get().isFirst())
    folder.claim();

  fs::path target =
      to.value_or(weights->evaluation.is_null() ? folder.getFinalPath()
                                                : folder.getBestPath());
  exporter.write(*session.device, target, weights->evaluation);
  say("the model is in {}", target.string());
  if (showsRounding) {
    Engine engine = createEvaluator(session, weights->progress);
    reportRounding(session, engine, target);
  }
  return 0;
}

/// A rank that fails must end the job before it frees its device, which would
/// wait for collectives that the others may never join.
static int orAbandon(const std::function<int()> &work) {
  try {
    return work();
  } catch (const std::exception &error) {
    if (Ranks::get().count > 1)
      Ranks::get().abandon(error);
    throw;
  }
}

/// Needs no device and no weights.
static int showData(const TrainerParts &parts, const Json &recipe,
                    const Options &options) {
  Settings settings = readRunSettings(recipe, options);
  requireNewFolder(options.to);
  const TaskType &type = parts.getTaskType(settings);
  std::unique_ptr<Task> task = type.createTask(
      settings, recipe, findEarlierTask(type, settings, options), std::nullopt);
  if (options.to)
    task->writeExamples(*options.to);
  task->printExamples(options.json);
  printMessage(task->describe());
  return 0;
}

/// Needs no data and no weights.
static int testSelf(const TrainerParts &parts, const Json &recipe,
                    const Settings &settings, const Options &options) {
  Plan plan = decodePlan(parts.program.plan);
  std::unique_ptr<Device> device = openDevice(
      parts.program, parts.backend, plan, options.requestDevice(settings));
  return orAbandon([&] {
    return runSelfTest(*device, parts.checkDevice, settings, recipe);
  });
}

static int runSession(Session &session) {
  using enum Options::Command;
  Options::Command command = session.options.command;
  std::optional<Profile> profile;
  if (session.options.profile && Ranks::get().isFirst())
    profile.emplace(session.device->unwrap());
  int status = command == Train      ? train(session)
               : command == Evaluate ? evaluate(session)
               : command == Generate ? generate(session)
               : command == Predict  ? session.type.predict(session)
                                     : exportModel(session);
  if (profile)
    profile->report(session.folder.path);
  return status;
}

/// The flags that decide which collectives a rank joins, and with what weights.
static Json describeCommand(const Options &options) {
  return {{"the command", options.command},
          {"--out", options.out},
          {"--resume", options.resume.value_or("")},
          {"--init-from", options.initFrom.value_or("")},
          {"--partial", options.partial},
          {"--keep-optimizer", options.keepOptimizer},
          {"--smoke", options.smoke},
          {"--merge", options.merge},
          {"--to", options.to.value_or("")},
          {"the list of prompts", options.generation.prompts},
          {"--system", options.generation.system.value_or("auto")},
          {"--messages", options.generation.areMessages},
          {"the list of images", options.images}};
}

static int runAsRank(const TrainerParts &parts, const Json &recipe,
                     const Settings &settings, Options &options) {
  requireSameTrainer(parts.program.plan);
  requireSameCommand(describeCommand(options));
  if (options.command == Options::Command::SelfTest)
    return testSelf(parts, recipe, settings, options);
  const TaskType &type = parts.getTaskType(settings);
  if (options.needsData())
    type.checkBeforeDownloads(settings, recipe);
  if (options.smoke)
    prepareSmokeTest(recipe, options);
  Session session(parts.program, parts.backend, type, recipe, options);
  return orAbandon([&] { return runSession(session); });
}

static int runCommand(const TrainerParts &parts, int argc,
                      const char *const *argv) {
  if (parts.program.abiVersion != FTC_ABI_VERSION)
    fail("the compiler and the runtime are from different builds of ftc");
  if (argc == 3 && argv[1] == trialFlag)
    return runTrial(parts.program, parts.backend, argv[2]);
  Json recipe = restoreBytes(Json::parse(parts.program.recipe));
  anchorBundledPaths(recipe);
  std::vector<const char *> arguments =
      unescapeArguments(std::span(argv, argc));
  std::optional<Options> options = parseOptions(
      argc, arguments.data(), recipe.at("name"), parts.backend.target);
  if (!options)
    return 0;
  if (options->command == Options::Command::Data)
    return showData(parts, recipe, *options);

  // This refuses another sharding.ranks, before any rank could.
  Settings settings =
      Settings::fromJson(recipe.at("settings"), options->overrides);
  checkDeepSpeedValues(settings, recipe);
  int ranks = int(settings.getInteger("sharding.ranks"));
  if (ranks > 1 && !Ranks::wereLaunched())
    return runLocalRanks(ranks, std::span(argv, argc).subspan(1));
  int status = orAbandon([&] {
    Ranks::join(ranks);
    return runAsRank(parts, recipe, settings, *options);
  });
  Ranks::get().leave();
  return status;
}

int ftc::runTrainer(const TrainerParts &parts, int argc,
                    const char *const *argv) {
  protectStandardStreams();
  exitOnSignals();
  try {
    return runCommand(parts, argc, argv);
  } catch (const std::exception &error) {
    return reportError(error);
  }
}
