//===- BatchSamplerTest.cpp - Steps and epochs ----------------------------===//

#include "runtime/trainer/loop/BatchSampler.h"
#include "runtime/trainer/loop/Timetable.h"
#include "runtime/trainer/session/RunFolder.h"
#include "test/runtime/TestDevice.h"

using namespace ftc;

/// Ten examples in file order.
static BatchSampler
makeSampler(std::initializer_list<const char *> assignments) {
  Settings settings;
  settings.declareCommonKeys();
  settings.set("data.shuffle=false");
  for (const char *assignment : assignments)
    settings.set(assignment);
  return {settings, 10};
}

TEST(BatchSampler, EndsWithWhicheverLimitComesFirst) {
  auto count = [](std::initializer_list<const char *> assignments) {
    BatchSampler sampler = makeSampler(assignments);
    return fmt::format("{} in {}", sampler.countSteps({}),
                       sampler.countEpochs({}));
  };
  EXPECT_EQ(count({"train.batch=4"}), "3 in 1");
  EXPECT_EQ(count({"train.batch=99"}), "1 in 1");
  EXPECT_EQ(count({"train.batch=4", "train.steps=7"}), "7 in 3");
  EXPECT_EQ(count({"train.batch=4", "train.steps=7", "train.epochs=2"}),
            "6 in 2");
  EXPECT_EQ(count({"train.batch=4", "train.steps=3", "train.epochs=2"}),
            "3 in 1");
}

TEST(BatchSampler, KeepsItsPlaceWhenTheBatchChanges) {
  Progress progress;
  EXPECT_FALSE(makeSampler({"train.batch=7"}).advance(progress));
  BatchSampler sampler = makeSampler({"train.batch=2", "train.epochs=2"});
  EXPECT_EQ(sampler.countSteps(progress), 1 + 2 + 5);
  EXPECT_EQ(sampler.getNextExamples(progress), (std::vector<size_t>{7, 8}));
  EXPECT_FALSE(sampler.advance(progress));
  EXPECT_EQ(sampler.getNextExamples(progress), std::vector<size_t>{9});
  EXPECT_TRUE(sampler.advance(progress));
  EXPECT_EQ(sampler.getNextExamples(progress), (std::vector<size_t>{0, 1}));
}

TEST(Timetable, IsDueAtEachOfItsIntervals) {
  using enum Interval::Unit;
  Timetable times({{5, Steps}, {2, Epochs}, {3600, Seconds}});
  BatchSampler sampler = makeSampler({"train.batch=4"});
  std::vector<int64_t> due;
  for (Progress progress; progress.step < 13;) {
    sampler.advance(progress);
    if (times.isDue(progress))
      due.push_back(progress.step);
  }
  EXPECT_EQ(due, (std::vector<int64_t>{5, 6, 10, 12}));
}

using RunFolders = FolderTest;

TEST_F(RunFolders, FailWithoutRoomOnTheDisk) {
  RunFolder run(folder);
  run.requireSpace(1);
  EXPECT_TRUE(throwsWith<std::runtime_error>("make room",
                                             [&] { run.requireSpace(1e18); }));
}
