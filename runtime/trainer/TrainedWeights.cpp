//===- TrainedWeights.cpp - Which of a run's weights a command uses -------===//

#include "runtime/trainer/TrainedWeights.h"

#include "runtime/logging/Console.h"

using namespace ftc;

namespace fs = std::filesystem;

/// Checkpoints and run.json both hold these fields.
static Progress useRecord(const Session &session, const Json &record,
                          const fs::path &origin) {
  // What the weights mean, and how a prompt was framed for them.
  for (const char *prefix : {"model.", "adapter.kind", "adapter.rank",
                             "adapter.alpha", "data.separator", "data.as_chat",
                             "data.chat_template", "data.template_variables"})
    session.identity.checkAgainst(record, origin, prefix);
  if (session.options.command == Options::Command::Evaluate)
    session.identity.checkAgainst(record, origin, "loss.reference");
  return Progress::fromJson(record.at("progress"));
}

/// As text, since NaN is equal to nothing and is read back as null.
static bool isSameEvaluation(const Json &first, const Json &second) {
  return first.dump() == second.dump();
}

/// Loads the weights that gave `evaluation`, if the checkpoint has them.
static bool loadEvaluated(const Session &session, const Checkpoint &checkpoint,
                          const Json &evaluation) {
  if (checkpoint.manifest.is_null())
    return false;
  const Json &progress = checkpoint.manifest.at("progress");
  if (progress.at("step") != evaluation.at("step") ||
      !isSameEvaluation(progress.at("last_eval"), evaluation) ||
      checkpoint.findDamage())
    return false;
  checkpoint.loadParameters(*session.device);
  return true;
}

static TrainedWeights loadBest(const Session &session, const Json &record,
                               const Json &evaluation) {
  const RunFolder &folder = session.folder;
  Progress progress = useRecord(session, record, folder.path);
  progress.step = evaluation.at("step");
  say("using {}, the best model, from step {}{}; for other weights, give "
      "--resume CHECKPOINT or --init-from MODEL",
      folder.getBestPath().string(), progress.step,
      progress.step == 0 ? ", before any training" : "");
  // best/ may be rounded to 16 bits, and the checkpoint of its step never is.
  if (!loadEvaluated(session,
                     Checkpoint(folder.checkpoints.getPath(progress.step)),
                     evaluation))
    session.loadExported(folder.getBestPath());
  return {progress, evaluation};
}

std::optional<TrainedWeights> ftc::loadTrainedWeights(const Session &session) {
  if (session.given) {
    say("using {}", session.given->path.string());
    session.given->load(*session.device, session.base);
    return TrainedWeights{};
  }
  const RunFolder &folder = session.folder;
  Json record = session.options.resume ? Json() : folder.readRecord();
  if (Json best = Exporter::readEvaluation(folder.getBestPath());
      !record.is_null() && !best.is_null())
    return loadBest(session, record, best);

  std::optional<Checkpoint> checkpoint =
      folder.findCheckpoint(session.options.resume);
  bool finalIsFurther =
      record["complete"] == true &&
      (!checkpoint ||
       checkpoint->manifest["progress"]["step"] < record["progress"]["step"]);
  if (finalIsFurther) {
    Progress progress = useRecord(session, record, folder.path);
    say("using {}", folder.getFinalPath().string());
    session.loadExported(folder.getFinalPath());
    return TrainedWeights{progress};
  }
  if (!checkpoint)
    return std::nullopt;
  Progress progress =
      useRecord(session, checkpoint->manifest, checkpoint->folder);
  say("using {}", checkpoint->folder.string());
  checkpoint->loadParameters(*session.device);
  return TrainedWeights{progress};
}

Progress ftc::loadWeightsToUse(const Session &session) {
  if (std::optional<TrainedWeights> weights = loadTrainedWeights(session))
    return weights->progress;
  say("note: {} holds no checkpoint, so this is the base model: {}",
      session.folder.path.string(), session.base.describe());
  session.base.load(*session.device);
  return {};
}

void ftc::restoreBest(const Session &session, const Exporter &exporter,
                      const Checkpoint &start, const Progress &progress) {
  const Json &best = progress.bestEvaluation;
  auto holdsBest = [&](const RunFolder &run) {
    return isSameEvaluation(Exporter::readEvaluation(run.getBestPath()), best);
  };
  if (best.is_null() || holdsBest(session.folder))
    return;
  // Under --resume, the checkpoint may be that of another folder.
  RunFolder source(fs::canonical(start.folder).parent_path().parent_path());
  if (!loadEvaluated(session, start, best) &&
      !loadEvaluated(session,
                     Checkpoint(source.checkpoints.getPath(best.at("step"))),
                     best)) {
    if (!holdsBest(source))
      return say("note: the best model up to step {}, that of step {}, was not "
                 "kept; best/ is written again once the run does better",
                 progress.step, int64_t(best.at("step")));
    session.loadExported(source.getBestPath());
  }
  exporter.write(*session.device, session.folder.getBestPath(), best);
}
