//===- CourseTest.cpp - Steps and epochs ----------------------------------===//

#include "runtime/trainer/loop/Course.h"
#include "runtime/trainer/loop/Timetable.h"
#include "runtime/trainer/session/RunFolder.h"
#include "test/runtime/TestDevice.h"

using namespace ftc;

/// Ten examples in file order.
static Course makeCourse(std::initializer_list<const char *> assignments) {
  Settings settings;
  for (const Key &key : getBuiltInKeys())
    settings.declare(key);
  settings.set("data.shuffle=false");
  for (const char *assignment : assignments)
    settings.set(assignment);
  return {settings, 10};
}

TEST(Course, EndsWithWhicheverLimitComesFirst) {
  auto count = [](std::initializer_list<const char *> assignments) {
    Course course = makeCourse(assignments);
    return std::format("{} in {}", course.countSteps({}),
                       course.countEpochs({}));
  };
  EXPECT_EQ(count({"train.batch=4"}), "3 in 1");
  EXPECT_EQ(count({"train.batch=99"}), "1 in 1");
  EXPECT_EQ(count({"train.batch=4", "train.steps=7"}), "7 in 3");
  EXPECT_EQ(count({"train.batch=4", "train.steps=7", "train.epochs=2"}),
            "6 in 2");
  EXPECT_EQ(count({"train.batch=4", "train.steps=3", "train.epochs=2"}),
            "3 in 1");
}

TEST(Course, KeepsItsPlaceWhenTheBatchChanges) {
  Progress progress;
  EXPECT_FALSE(makeCourse({"train.batch=7"}).advance(progress));
  Course course = makeCourse({"train.batch=2", "train.epochs=2"});
  EXPECT_EQ(course.countSteps(progress), 1 + 2 + 5);
  EXPECT_EQ(course.getNextExamples(progress), (std::vector<size_t>{7, 8}));
  EXPECT_FALSE(course.advance(progress));
  EXPECT_EQ(course.getNextExamples(progress), std::vector<size_t>{9});
  EXPECT_TRUE(course.advance(progress));
  EXPECT_EQ(course.getNextExamples(progress), (std::vector<size_t>{0, 1}));
}

TEST(Timetable, IsDueAtEachOfItsIntervals) {
  using enum Interval::Unit;
  Timetable times({{5, Steps}, {2, Epochs}, {3600, Seconds}});
  Course course = makeCourse({"train.batch=4"});
  std::vector<int64_t> due;
  for (Progress progress; progress.step < 13;) {
    course.advance(progress);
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
