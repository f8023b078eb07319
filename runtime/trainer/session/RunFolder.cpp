//===- RunFolder.cpp - The folder that --out names ------------------------===//

#include "runtime/trainer/session/RunFolder.h"

#include "runtime/trainer/checkpoint/Export.h"
#include "runtime/trainer/checkpoint/Migration.h"
#include "runtime/trainer/checkpoint/StagedFolder.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/StrayBytes.h"
#include "support/Units.h"

using namespace ftc;

namespace fs = std::filesystem;

/// A run of the first release kept no list, so its files go by their names.
void RunFolder::listEarlierFiles() const {
  std::vector<fs::path> folders{getFinalPath(), getBestPath(),
                                getEvaluationStem(0).parent_path()};
  for (const Checkpoint &checkpoint : checkpoints.list())
    folders.push_back(checkpoint.folder);
  std::error_code absent;
  for (const fs::path &folder : folders)
    for (const fs::path &file : fs::directory_iterator(folder, absent))
      if (isModelFileName(file) ||
          (findEvaluatedStep(file) &&
           (file.extension() == ".csv" || file.extension() == ".png")))
        recordWritten(file);
}

void RunFolder::claim() {
  lock.emplace(path);
  startWrittenList(path, [&] {
    if (!readRecord().is_null() || !checkpoints.list().empty())
      listEarlierFiles();
  });
  for (const fs::path &folder : {path, checkpoints.folder, path / "eval"})
    recoverFolder(folder);
  if (readRecord().is_null() && checkpoints.list().empty())
    for (const fs::path &file :
         {getRecordPath(), getMetricsPath(), getFinalPath(), getBestPath(),
          path / reportFileName})
      if (fs::exists(file))
        refuse("{} exists, and is not part of a run; move it, or choose "
               "another --out",
               file.string());
}

bool RunFolder::holdsRun() const {
  Json record = readRecord();
  return record["smoke"] != true &&
         (record["complete"] == true || !checkpoints.list().empty());
}

void RunFolder::clear() const {
  for (const Checkpoint &checkpoint : checkpoints.list())
    discardFolder(checkpoint.folder);
  for (const fs::path &model : {getFinalPath(), getBestPath()})
    if (fs::exists(model))
      discardFolder(model);
  removeEvaluationsAfter(-1);
  removeFile(getMetricsPath());
  removeFile(path / reportFileName);
  removeFile(getRecordPath());
}

void RunFolder::setAsideBest() const {
  fs::path best = getBestPath();
  if (!fs::exists(best))
    return;
  if (Exporter::readEvaluation(best)["step"] == 0)
    return discardFolder(best);
  fs::path aside = findUnusedName(best.string() + ".old");
  renameDurably(best, aside);
  say("note: the last run's best model is now {}", aside.string());
}

void RunFolder::removeEvaluationsAfter(int64_t step) const {
  std::error_code absent;
  fs::directory_iterator files(getEvaluationStem(0).parent_path(), absent);
  for (const fs::path &file : std::vector<fs::path>(files, {}))
    if (findEvaluatedStep(file) > step && wasWritten(file))
      removeFile(file);
}

std::optional<int64_t>
RunFolder::findEvaluatedStep(const fs::path &file) const {
  std::string name = file.filename();
  int64_t step = std::atoll(name.c_str() + name.find('-') + 1);
  return file.parent_path() / file.stem() == getEvaluationStem(step)
             ? std::optional(step)
             : std::nullopt;
}

Json RunFolder::readRecord() const {
  std::ifstream file(getRecordPath());
  Json record = Json::parse(file, nullptr, /*allow_exceptions=*/false);
  for (const char *field : {"complete", "settings", "inputs", "progress"})
    if (!record.contains(field))
      return nullptr;
  return migrateRecord(restoreBytes(std::move(record)));
}

void RunFolder::writeRecord(const Json &record) const {
  replaceFile(getRecordPath(), escapeBytes(record).dump(2) + "\n");
}

static Checkpoint openGivenCheckpoint(const fs::path &folder) {
  Checkpoint checkpoint(folder);
  if (std::optional<std::string> damage = checkpoint.findDamage())
    refuse("--resume {}: {}; expected a whole folder such as "
           "RUN/checkpoints/step-100",
           folder.string(), fs::exists(folder) ? *damage : "no such folder");
  return checkpoint;
}

std::optional<Checkpoint>
RunFolder::findCheckpoint(const std::optional<fs::path> &given) const {
  if (given)
    return openGivenCheckpoint(*given);

  std::vector<CheckpointStore::Damaged> damaged;
  std::optional<Checkpoint> newest = checkpoints.findNewest(damaged);
  for (const CheckpointStore::Damaged &checkpoint : damaged) {
    say("warning: passing over {}: {}", checkpoint.folder.string(),
        checkpoint.reason);
    if (newest && lock)
      CheckpointStore::setAside(checkpoint);
  }
  if (!newest && !damaged.empty())
    refuse("every checkpoint in {} is damaged; restore one, or remove the "
           "folder to start afresh",
           checkpoints.folder.string());
  return newest;
}

void RunFolder::requireSpace(double bytes) const {
  std::error_code unknown;
  fs::space_info space = fs::space(path, unknown);
  if (!unknown && space.capacity > 0 && double(space.available) < bytes)
    fail("the run needs {} in {}, and its disk has {} free; make room, lower "
         "checkpoint.keep, or choose another --out",
         formatBytes(uint64_t(std::min(bytes, 0x1p63))), path.string(),
         formatBytes(space.available));
}
