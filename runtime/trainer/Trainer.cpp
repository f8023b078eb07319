//===- Trainer.cpp - The program that ftc compile writes ------------------===//

#include "runtime/trainer/Trainer.h"

#include "runtime/logging/Console.h"
#include "runtime/selftest/SelfTest.h"
#include "runtime/trainer/Signals.h"
#include "runtime/trainer/TextTask.h"
#include "runtime/trainer/TrainingLoop.h"
#include "support/Error.h"

using namespace ftc;

namespace fs = std::filesystem;

static bool isComplete(const Json &record) {
  return !record.is_null() && record.at("complete") == true;
}

/// Whether the run that `record` describes has nothing left to do.
static bool isStillComplete(const Session &session, const Json &record) {
  session.identity.checkAgainst(record, session.folder.path);
  Progress progress = Progress::fromJson(record.at("progress"));
  Course course(session.settings, session.task->countTrainingExamples());
  return course.countSteps(progress) == progress.step &&
         fs::exists(session.folder.getFinalPath());
}

/// Refuses to mix the steps of one run into the folder of another.
static void checkResumeTarget(const RunFolder &folder, const fs::path &given) {
  bool isUsed =
      !folder.checkpoints.list().empty() || isComplete(folder.readRecord());
  std::error_code absent;
  if (isUsed &&
      !fs::equivalent(given / "..", folder.checkpoints.folder, absent))
    refuse("{} already holds a run, and {} is not one of its checkpoints; drop "
           "--resume to continue that run, or choose another --out",
           folder.path.string(), given.string());
}

static int train(Session &session) {
  RunFolder &folder = session.folder;
  const std::optional<fs::path> &given = session.options.resume;
  folder.claim();
  Json record = folder.readRecord();
  if (!given && isComplete(record) && isStillComplete(session, record)) {
    say("the run is complete, and its model is in {}; choose another --out to "
        "train again",
        folder.getFinalPath().string());
    return 0;
  }

  std::optional<Checkpoint> checkpoint = folder.findCheckpoint(given);
  if (given)
    checkResumeTarget(folder, *given);
  if (checkpoint)
    session.identity.checkAgainst(checkpoint->manifest, checkpoint->folder);
  else if (isComplete(record))
    refuse("the run in {} has ended, with no checkpoint to go on from; choose "
           "another --out",
           folder.path.string());
  else if (!record.is_null())
    say("note: the last run in {} saved no checkpoint; starting afresh",
        folder.path.string());
  return TrainingLoop(session, std::move(checkpoint)).run();
}

static Progress loadCheckpointWeights(const Session &session,
                                      const Checkpoint &checkpoint) {
  session.identity.checkAgainst(checkpoint.manifest, checkpoint.folder,
                                "model.");
  say("using {}", checkpoint.folder.string());
  checkpoint.loadParameters(*session.device);
  return Progress::fromJson(checkpoint.manifest.at("progress"));
}

/// Loads the furthest weights that the run has, and says how far they are.
static Progress loadNewestWeights(const Session &session) {
  const RunFolder &folder = session.folder;
  std::optional<Checkpoint> checkpoint =
      folder.findCheckpoint(session.options.resume);
  Json record = folder.readRecord();
  bool finalIsFurther =
      !session.options.resume && isComplete(record) &&
      (!checkpoint ||
       checkpoint->manifest["progress"]["step"] < record["progress"]["step"]);
  if (finalIsFurther) {
    session.identity.checkAgainst(record, folder.path, "model.");
    say("using {}", folder.getFinalPath().string());
    loadVariables(
        *session.device, Role::Parameter,
        findWeightFiles(ModelSource(fs::absolute(folder.getFinalPath()))));
    return Progress::fromJson(record["progress"]);
  }
  if (checkpoint)
    return loadCheckpointWeights(session, *checkpoint);
  say("note: {} holds no checkpoint, so this is the base model: {}",
      folder.path.string(), session.base.describe());
  session.base.load(*session.device);
  return {};
}

static int evaluate(Session &session) {
  if (!session.task->hasEvaluationSet())
    refuse("there is nothing to evaluate on; give --set data.eval=PATH");
  Progress progress = loadNewestWeights(session);
  Course course(session.settings, session.task->countTrainingExamples());
  Engine engine(*session.device, *session.task, session.settings,
                course.countSteps(progress));
  if (!printOutput(engine.evaluate()->toEvent("eval", progress.step).dump()))
    fail("cannot write to standard output");
  return 0;
}

static int exportModel(Session &session) {
  RunFolder &folder = session.folder;
  const std::optional<fs::path> &to = session.options.exportTo;
  if (to && fs::exists(*to) && !(fs::is_directory(*to) && fs::is_empty(*to)))
    refuse("--to {}: it exists; name a new or empty folder", to->string());
  std::optional<Checkpoint> checkpoint =
      folder.findCheckpoint(session.options.resume);
  if (!checkpoint)
    refuse("{} holds no checkpoint; give a run's --out, or --resume CHECKPOINT",
           folder.path.string());
  if (!to)
    folder.claim();

  loadCheckpointWeights(session, *checkpoint);
  fs::path target = to.value_or(folder.getFinalPath());
  session.createExporter().write(*session.device, target);
  say("the model is in {}", target.string());
  return 0;
}

/// Needs no device and no weights.
static int showData(const Json &recipe, const Options &options) {
  Settings settings = readRunSettings(recipe, options);
  std::unique_ptr<Task> task = createTextTask(settings, recipe.at("limits"));
  task->printExamples(options.json);
  printMessage(task->describe());
  return 0;
}

/// Needs no data and no weights.
static int testSelf(const FtcProgram &program, const Backend &backend,
                    const Json &recipe, const Options &options) {
  Settings settings =
      Settings::fromJson(recipe.at("settings"), options.overrides);
  Plan plan(Json::parse(program.plan));
  std::unique_ptr<Device> device =
      backend.createDevice(plan, options.requestDevice(settings));
  return runSelfTest(*device, backend, settings, recipe.at("limits"));
}

static int runCommand(const FtcProgram &program, const Backend &backend,
                      int argc, const char *const *argv) {
  if (program.abiVersion != FTC_ABI_VERSION)
    fail("the compiler and the runtime are from different builds of ftc");
  Json recipe = Json::parse(program.recipe);
  std::optional<Options> options =
      parseOptions(argc, argv, recipe.at("name"), backend.target);
  if (!options)
    return 0;
  using enum Options::Command;
  if (options->command == Data)
    return showData(recipe, *options);
  if (options->command == SelfTest)
    return testSelf(program, backend, recipe, *options);

  Session session(program, backend, recipe, *options);
  int status = options->command == Train      ? train(session)
               : options->command == Evaluate ? evaluate(session)
                                              : exportModel(session);
  if (std::string profile = session.device->getProfile(); !profile.empty())
    printMessage(profile);
  return status;
}

int ftc::runTrainer(const FtcProgram &program, const Backend &backend, int argc,
                    const char *const *argv) {
  protectStandardStreams();
  exitOnSignals();
  try {
    return runCommand(program, backend, argc, argv);
  } catch (const std::exception &error) {
    return reportError(error);
  }
}
