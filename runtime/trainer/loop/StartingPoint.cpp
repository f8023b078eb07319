//===- StartingPoint.cpp - Whether a run starts, goes on or is over -------===//

#include "runtime/trainer/loop/StartingPoint.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/trainer/dashboards/Dashboards.h"
#include "runtime/trainer/loop/BatchSampler.h"
#include "runtime/trainer/loop/Smoke.h"
#include "runtime/trainer/session/Agreement.h"
#include "runtime/trainer/session/Monitor.h"
#include "support/Console.h"
#include "support/Units.h"

using namespace ftc;
namespace fs = std::filesystem;

static bool recordsEnd(const Json &record) {
  return !record.is_null() && record.at("complete") == true;
}

/// A run with no steps left would end without having seen its new data.
static void requireStepsForNewData(const Session &session, const Json &record) {
  Progress progress = Progress::fromJson(record.at("progress"));
  BatchSampler sampler(session.settings, session.task->countTrainingExamples());
  if (sampler.countSteps(progress) == progress.step &&
      session.identity.hasChanged(record, {"data.train"}))
    refuse("the run has taken all of its {}, so it would not train on the new "
           "data. Raise train.epochs or train.steps and allow that change too, "
           "or start another --out with --init-from {}",
           formatCount(progress.step, "step"),
           session.folder.getFinalPath().string());
}

/// Whether the run that `record` describes has nothing left to do.
static bool isStillComplete(const Session &session, const Json &record) {
  session.identity.checkAgainst(record, session.folder.path);
  requireStepsForNewData(session, record);
  Progress progress = Progress::fromJson(record.at("progress"));
  BatchSampler sampler(session.settings, session.task->countTrainingExamples());
  Monitor monitor(session.settings, session.plan, *session.task);
  return (sampler.countSteps(progress) == progress.step ||
          (monitor.isOutOfPatience(progress) &&
           !session.evaluatesDifferently(record))) &&
         Exporter::holdsWeights(session.folder.getFinalPath());
}

/// The same command may continue a run, but no other weights may enter it.
static void checkOrigin(const Session &session, const Json &record) {
  if (!session.given)
    return;
  Json before = record.at("progress").value("init_from", Json());
  Json now = session.given->identify();
  now["source"] = before["source"];
  if (now != before)
    refuse("{} already holds a run that did not start in this way from {}; "
           "drop --init-from to continue that run, or choose another --out",
           session.folder.path.string(), session.given->path.string());
}

/// Refuses to mix the steps of one run into the folder of another.
static void checkResumeTarget(const RunFolder &folder, const fs::path &given) {
  std::error_code absent;
  if (folder.holdsRun() &&
      !fs::equivalent(given / "..", folder.checkpoints.folder, absent))
    refuse("{} already holds a run, and {} is not one of its checkpoints; drop "
           "--resume to continue that run, or choose another --out",
           folder.path.string(), given.string());
}

/// Any number of ranks may go on from a checkpoint, though not always alike.
static void noteOtherRanks(const Session &session,
                           const Checkpoint &checkpoint) {
  int64_t before =
      checkpoint.manifest.at("settings").value("sharding.ranks", 1);
  if (before != Ranks::get().count &&
      session.recipe.value("/images/couples_examples"_json_pointer, false))
    say("note: {} was trained on {}; BatchNorm and batch Dice see one rank's "
        "examples, so the run goes on otherwise than it would have",
        checkpoint.folder.string(), formatCount(before, "rank"));
}

/// Gives the checkpoint's folder, true to start afresh, or false if nothing is
/// left to do.
static Json chooseOnFirstRank(Session &session) {
  RunFolder &folder = session.folder;
  const std::optional<fs::path> &given = session.options.resume;
  folder.claim();
  Json record = folder.readRecord();
  if (record.contains("smoke")) {
    discardSmokeTest(session);
    record = nullptr;
  }
  if (recordsEnd(record))
    checkOrigin(session, record);
  if (!given && recordsEnd(record) && isStillComplete(session, record)) {
    Dashboards(session, record.at("total_steps"),
               Monitor(session.settings, session.plan, *session.task).getName())
        .catchUp();
    say("the run is complete, and its model is in {}; choose another --out to "
        "train again",
        folder.getFinalPath().string());
    return false;
  }

  std::optional<Checkpoint> checkpoint = folder.findCheckpoint(given);
  if (given)
    checkResumeTarget(folder, *given);
  if (checkpoint) {
    checkOrigin(session, checkpoint->manifest);
    session.identity.checkAgainst(checkpoint->manifest, checkpoint->folder);
    requireStepsForNewData(session, checkpoint->manifest);
    noteOtherRanks(session, *checkpoint);
  } else if (recordsEnd(record)) {
    refuse("the run in {} has ended, with no checkpoint to go on from; choose "
           "another --out",
           folder.path.string());
  } else if (!record.is_null()) {
    say("note: the last run in {} saved no checkpoint; starting afresh",
        folder.path.string());
  }
  return checkpoint ? Json(checkpoint->folder) : Json(true);
}

StartingPoint ftc::chooseStartingPoint(Session &session) {
  Json choice = Ranks::get().follow([&] { return chooseOnFirstRank(session); });
  if (!choice.is_string())
    return {.isComplete = choice == false};
  Checkpoint checkpoint(choice.get<std::string>());
  requireSameWeights(checkpoint.listFiles());
  return {.checkpoint = std::move(checkpoint)};
}
