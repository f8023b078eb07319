//===- TrainedWeights.cpp - Which of a run's weights a command uses -------===//

#include "runtime/trainer/loop/TrainedWeights.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/trainer/checkpoint/TokenRows.h"
#include "runtime/trainer/checkpoint/Transfer.h"
#include "runtime/trainer/loop/Reference.h"
#include "runtime/trainer/session/Agreement.h"
#include "support/Console.h"

using namespace ftc;

namespace fs = std::filesystem;

/// Checkpoints and run.json both hold these fields.
static Progress useRecord(const Session &session, const Json &record,
                          const fs::path &origin) {
  // What the weights mean, and how a prompt was framed for them.
  for (const char *prefix :
       {"model.", "adapter.kind", "adapter.rank", "adapter.alpha",
        "adapter.train_whole", "data.separator", "data.as_chat",
        "data.chat_template", "data.template_variables"})
    session.identity.checkAgainst(record, origin, prefix);
  if (session.options.command == Options::Command::Evaluate)
    session.identity.checkAgainst(record, origin, "loss.reference");
  if (session.options.command == Options::Command::Generate)
    session.identity.checkAgainst(record, origin, "data.prompt_template");
  return Progress::fromJson(record.at("progress"));
}

/// As text, since NaN is equal to nothing and is read back as null.
static bool isSameEvaluation(const Json &first, const Json &second) {
  return withoutTables(first).dump() == withoutTables(second).dump();
}

static bool holdsEvaluated(const Checkpoint &checkpoint,
                           const Json &evaluation) {
  if (checkpoint.manifest.is_null())
    return false;
  const Json &progress = checkpoint.manifest.at("progress");
  return progress.at("step") == evaluation.at("step") &&
         isSameEvaluation(progress.at("last_eval"), evaluation) &&
         !checkpoint.findDamage();
}

// The first rank chooses the weights, lest ranks that look at other moments or
// on other disks mix several. A choice is null, or has the `files` to load.

static Json chooseFolder(const fs::path &folder) {
  return {{"files", findWeightFiles(ModelSource(fs::absolute(folder)))}};
}

static void loadChoice(const Session &session, const Json &choice) {
  auto files = choice.at("files").get<std::vector<fs::path>>();
  requireSameWeights(files);
  loadVariables(*session.device, Role::Parameter, files,
                session.base.getExtraTensors());
}

static Json chooseFolder(const fs::path &folder, const Progress &progress,
                         const Json &evaluation = nullptr) {
  Json choice = chooseFolder(folder);
  choice["progress"] = progress.toJson();
  choice["evaluation"] = evaluation;
  return choice;
}

static Json chooseBest(const Session &session, const Json &record,
                       const Json &evaluation) {
  const RunFolder &folder = session.folder;
  Progress progress = useRecord(session, record, folder.path);
  progress.step = evaluation.at("step");
  say("using {}, the best model, from step {}{}; for other weights, give "
      "--resume CHECKPOINT or --init-from MODEL",
      folder.getBestPath().string(), progress.step,
      progress.step == 0 ? ", before any training" : "");
  // best/ may be rounded to 16 bits, and the checkpoint of its step never is.
  Checkpoint exact(folder.checkpoints.getPath(progress.step));
  return chooseFolder(holdsEvaluated(exact, evaluation) ? exact.folder
                                                        : folder.getBestPath(),
                      progress, evaluation);
}

static Json chooseTrainedWeights(const Session &session) {
  const RunFolder &folder = session.folder;
  Json record = session.options.resume ? Json() : folder.readRecord();
  if (Json best = Exporter::readEvaluation(folder.getBestPath());
      !record.is_null() && !best.is_null())
    return chooseBest(session, record, best);

  std::optional<Checkpoint> checkpoint =
      folder.findCheckpoint(session.options.resume);
  bool finalIsFurther =
      record["complete"] == true &&
      (!checkpoint ||
       checkpoint->manifest["progress"]["step"] < record["progress"]["step"]);
  if (finalIsFurther) {
    Progress progress = useRecord(session, record, folder.path);
    say("using {}", folder.getFinalPath().string());
    return chooseFolder(folder.getFinalPath(), progress);
  }
  if (!checkpoint)
    return nullptr;
  Progress progress =
      useRecord(session, checkpoint->manifest, checkpoint->folder);
  say("using {}", checkpoint->folder.string());
  return chooseFolder(checkpoint->folder, progress);
}

std::optional<TrainedWeights> ftc::loadTrainedWeights(const Session &session) {
  if (session.given && !namesMovedReference(session)) {
    say("using {}", session.given->path.string());
    session.given->load(*session.device, session.base);
    return TrainedWeights{};
  }
  Json choice =
      Ranks::get().follow([&] { return chooseTrainedWeights(session); });
  if (choice.is_null())
    return std::nullopt;
  loadChoice(session, choice);
  return TrainedWeights{Progress::fromJson(choice.at("progress")),
                        choice.at("evaluation")};
}

Progress ftc::loadWeightsToUse(const Session &session) {
  if (std::optional<TrainedWeights> weights = loadTrainedWeights(session))
    return weights->progress;
  if (session.options.namesOut && !fs::exists(session.folder.path))
    refuse("--out {}: there is no such folder; name the run's, or leave --out "
           "out for the base model",
           session.folder.path.string());
  say("note: {} holds no checkpoint, so this is the base model: {}",
      session.folder.path.string(), session.base.describe());
  session.base.load(*session.device);
  return {};
}

void ftc::trainUntrainedTokens(const Session &session) {
  std::vector<std::string> layers = session.recipe.at("token_layers");
  if (layers.empty())
    return;
  Device &device = *session.device;
  std::vector<int32_t> used = session.task->listTrainingTokens();
  std::set<int64_t> untrained;
  for (const std::string &layer : layers)
    for (int64_t token : findUntrainedTokens(
             device, *device.plan.find(layer + ".weight"), used))
      untrained.insert(token);

  for (const std::string &layer : layers) {
    std::vector<int64_t> trained = listTrainedTokens(device, layer);
    std::set<int64_t> added = untrained;
    for (int64_t token : trained)
      added.erase(token);
    if (size_t wanted = trained.size() + added.size();
        wanted > findTokenSlots(device.plan, layer)->elements())
      session.settings.reject(
          "adapter.token_rows",
          fmt::format(
              "the data has {} tokens that the base never learnt, "
              "such as id {}, and no adapter can teach it those without "
              "their rows. Recompile with adapter.token_rows = {}, or "
              "0 to leave them as they are",
              added.size(), *added.begin(), wanted));
    for (int64_t token : added)
      addTrainedToken(device, layer, token);
  }
  deriveCopies(device);
}

/// True if best/ is as it should be, and false if it can't be made so.
static Json chooseLostBest(const Session &session, const Checkpoint &start,
                           const Progress &progress) {
  const Json &best = progress.bestEvaluation;
  auto holdsBest = [&](const RunFolder &run) {
    return Exporter::holdsWeights(run.getBestPath()) &&
           isSameEvaluation(Exporter::readEvaluation(run.getBestPath()), best);
  };
  if (best.is_null() || holdsBest(session.folder))
    return !best.is_null();
  // Under --resume, the checkpoint may be that of another folder.
  RunFolder source(fs::canonical(start.folder).parent_path().parent_path());
  for (const Checkpoint &checkpoint :
       {start, Checkpoint(source.checkpoints.getPath(best.at("step")))})
    if (holdsEvaluated(checkpoint, best))
      return chooseFolder(checkpoint.folder);
  if (holdsBest(source))
    return chooseFolder(source.getBestPath());
  // An earlier attempt may have scored it again, and then saved no checkpoint.
  if (!session.options.resume &&
      Exporter::holdsWeights(session.folder.getBestPath()) &&
      Exporter::readEvaluation(session.folder.getBestPath())["step"] ==
          best.at("step"))
    return chooseFolder(session.folder.getBestPath());
  say("note: the best model up to step {}, that of step {}, was not kept; "
      "best/ is written again once the run does better",
      progress.step, int64_t(best.at("step")));
  return false;
}

bool ftc::restoreBest(const Session &session, const Exporter &exporter,
                      const Checkpoint &start, const Progress &progress) {
  Json choice = Ranks::get().follow(
      [&] { return chooseLostBest(session, start, progress); });
  if (choice.is_boolean())
    return choice;
  loadChoice(session, choice);
  exporter.write(*session.device, session.folder.getBestPath(),
                 progress.bestEvaluation);
  return true;
}

void ftc::reportRounding(const Session &session, Engine &engine,
                         const fs::path &model) {
  std::optional<Measurement> before = engine.evaluate();
  if (!before)
    return;
  if (session.options.merge)
    loadMergedModel(*session.device, model / "model.safetensors");
  else
    session.loadExported(model);
  if (std::optional<Measurement> after = engine.evaluate())
    say("rounding {} to {} took the evaluation loss from {:.4f} to {:.4f}",
        model.string(), session.settings.getString("checkpoint.dtype"),
        before->get("loss"), after->get("loss"));
}
