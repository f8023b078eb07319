//===- CheckpointTest.cpp - Saving, verifying and rotation ----------------===//

#include "runtime/trainer/checkpoint/Checkpoint.h"
#include "formats/safetensors/Safetensors.h"
#include "runtime/trainer/checkpoint/StagedFolder.h"
#include "support/Ownership.h"
#include "test/runtime/TestDevice.h"

#include <cmath>
#include <set>

using namespace ftc;

namespace fs = std::filesystem;

static PlanBuilder planOneWeight() {
  PlanBuilder builder;
  builder.add("w", "parameter", {1});
  builder.add("state/m/w", "state", {1});
  return builder;
}

namespace {
class Checkpoints : public FolderTest {
protected:
  void SetUp() override {
    FolderTest::SetUp();
    startWrittenList(folder);
  }

  /// The weight equals the step.
  fs::path save(int64_t step, std::optional<int64_t> keep = std::nullopt) {
    test.set("w", {double(step)});
    test.set("state/m/w", {-double(step)});
    return CheckpointStore(folder).save(*test.device, step, {{"note", 0.1}},
                                        keep);
  }

  double loadNewest() {
    damaged.clear();
    CheckpointStore(folder).findNewest(damaged).value().loadParameters(
        *test.device);
    return test.get("w")[0];
  }

  using Names = std::set<std::string>;
  Names listNames() const {
    Names names;
    for (const fs::path &path : fs::directory_iterator(folder))
      names.insert(path.filename());
    names.erase(".written");
    return names;
  }

  TestDevice test{planOneWeight()};
  std::vector<CheckpointStore::Damaged> damaged;
};
} // namespace

static void replaceText(const fs::path &path, std::string_view from,
                        std::string_view to) {
  std::string bytes = readBytes(path);
  writeFile(path, bytes.replace(bytes.find(from), from.size(), to));
}

TEST_F(Checkpoints, HoldStateByItsLogicalName) {
  Checkpoint checkpoint(save(7));
  EXPECT_EQ(checkpoint.manifest["format_version"], 1);
  EXPECT_EQ(checkpoint.manifest["note"], 0.1);
  EXPECT_EQ(
      readSafetensors(checkpoint.folder / "optimizer.safetensors")[0].name,
      "m/w");
  TestDevice fresh(planOneWeight());
  checkpoint.loadOptimizerState(*fresh.device);
  EXPECT_EQ(fresh.get("state/m/w")[0], -7);
}

TEST_F(Checkpoints, RotateInTheOrderOfSaving) {
  for (int64_t step : {9800, 9900, 10000})
    save(step, 2);
  EXPECT_EQ(listNames(), (Names{"step-9900", "step-10000"}));
  EXPECT_EQ(loadNewest(), 10000);
  save(50, 2);
  EXPECT_EQ(listNames(), (Names{"step-10000", "step-50"}));
  EXPECT_EQ(loadNewest(), 50);
}

TEST_F(Checkpoints, ReplaceOneOfTheSameStepAndSpareOtherFolders) {
  createFolders(folder / "step-1-copy");
  save(1, 1);
  EXPECT_EQ(Checkpoint(save(1, 1)).sequence(), 2);
  EXPECT_EQ(listNames(), (Names{"step-1", "step-1-copy"}));
}

TEST_F(Checkpoints, PruneNothingIfSavingFails) {
  save(1, 1);
  test.set("w", {NAN});
  EXPECT_ANY_THROW(
      CheckpointStore(folder).save(*test.device, 2, Json::object(), 1));
  EXPECT_EQ(listNames(), Names{"step-1"});
}

TEST_F(Checkpoints, FallBackPastEveryKindOfDamage) {
  save(1);
  replaceText(save(2) / "model.safetensors", "pt", "tf");
  fs::resize_file(save(3) / "optimizer.safetensors", 9);
  fs::remove(save(4) / "model.safetensors");
  replaceText(save(5) / "manifest.json", "0.1,", "0.2,");
  fs::resize_file(save(6) / "manifest.json", 20);
  EXPECT_EQ(loadNewest(), 1);
  EXPECT_EQ(damaged.size(), 5U);
}

TEST_F(Checkpoints, ReadNoOlderOneWhileAllAreKept) {
  CheckpointStore all(folder);
  all.save(*test.device, 1, Json::object(), std::nullopt);
  // Reading this one would be refused.
  Checkpoint::write(folder / "step-1", *test.device, 1,
                    {{"format_version", 99}});
  EXPECT_EQ(Checkpoint(all.save(*test.device, 2, Json::object(), std::nullopt))
                .sequence(),
            2);
}

TEST_F(Checkpoints, RefuseANewerFormat) {
  Checkpoint::write(folder / "step-1", *test.device, 1,
                    {{"format_version", 2}});
  EXPECT_TRUE(throwsWith("format version 2", [&] { loadNewest(); }));
}

TEST_F(Checkpoints, IgnoreAndThenRemoveWhatACrashLeft) {
  save(1);
  StagedFolder unfinished(folder / "step-2");
  EXPECT_EQ(loadNewest(), 1);
  EXPECT_TRUE(damaged.empty());
  recoverFolder(folder);
  EXPECT_EQ(listNames(), Names{"step-1"});
}
