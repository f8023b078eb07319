//===- CheckpointWriterTest.cpp - Saving in the background ----------------===//

#include "runtime/trainer/checkpoint/CheckpointWriter.h"
#include "support/Files.h"
#include "test/runtime/TestDevice.h"

#include <cmath>
#include <numeric>
#include <thread>

using namespace ftc;

namespace fs = std::filesystem;

/// More than one of the pieces in which tensors are saved.
constexpr int64_t weightCount = 300000;

static PlanBuilder planWeightAndState() {
  PlanBuilder builder;
  builder.add("w", "parameter", {weightCount});
  builder.add("state/m/w", "state", {1}, "f64");
  return builder;
}

namespace {
/// A CPU device that claims to have its own memory, and only one user.
class SeparateDevice final : public Device {
public:
  explicit SeparateDevice(const Device &inner)
      : Device(inner.plan), inner(inner) {}

  bool hasOwnMemory() const override { return true; }
  void download(const Variable &variable, size_t first, size_t count,
                DType type, void *values) const override {
    EXPECT_EQ(std::this_thread::get_id(), owner);
    inner.download(variable, first, count, type, values);
  }

  std::string describe() const override { return "separate"; }
  std::vector<double> runTimed(std::span<const Launch>,
                               const Counts &) override {
    ADD_FAILURE();
    return {};
  }
  void upload(const Variable &, size_t, size_t, DType, const void *) override {
    FAIL();
  }
  void zero(const Variable &) override { FAIL(); }
  void run(std::string_view, const Counts &) override { FAIL(); }

private:
  const Device &inner;
  std::thread::id owner = std::this_thread::get_id();
};

class BackgroundSaving : public FolderTest {
protected:
  void SetUp() override {
    FolderTest::SetUp();
    store.emplace(folder);
  }

  static std::vector<double> countFrom(double first) {
    std::vector<double> values(weightCount);
    std::iota(values.begin(), values.end(), first);
    return values;
  }

  void setAll(double first) {
    test.set("w", countFrom(first));
    test.set("state/m/w", {first / 3});
  }

  static void expectHolds(const fs::path &path, double first) {
    Checkpoint checkpoint(path);
    ASSERT_EQ(checkpoint.findDamage(), std::nullopt);
    TestDevice fresh(planWeightAndState());
    checkpoint.loadParameters(*fresh.device);
    checkpoint.loadOptimizerState(*fresh.device);
    EXPECT_TRUE(fresh.get("w") == countFrom(first));
    EXPECT_EQ(fresh.get("state/m/w")[0], first / 3);
  }

  /// A weight that is not finite makes the writing fail.
  void beginFailing(CheckpointWriter &writer, const Device &source) {
    setAll(NAN);
    writer.begin(source, 9, Json::object());
  }

  TestDevice test{planWeightAndState()};
  SeparateDevice device{*test.device};
  std::optional<CheckpointStore> store;
};
} // namespace

TEST_F(BackgroundSaving, KeepsTheMomentOfBeginningAndPrunesInOrder) {
  CheckpointWriter writer(*store, 2);
  for (int step : {1, 2, 3}) {
    setAll(step);
    EXPECT_EQ(writer.begin(device, step, {{"note", step}}),
              store->getPath(step));
  }
  setAll(4);
  writer.finish();
  ASSERT_EQ(store->list().size(), 2U);
  EXPECT_EQ(store->list()[0].manifest["note"], 3);
  expectHolds(store->getPath(2), 2);
  expectHolds(store->getPath(3), 3);
}

TEST_F(BackgroundSaving, OutlastsAFailingRun) {
  setAll(1);
  CheckpointWriter(*store, 1).begin(device, 1, Json::object());
  expectHolds(store->getPath(1), 1);
}

TEST_F(BackgroundSaving, ReportsAFailureAtTheNextCall) {
  CheckpointWriter writer(*store, 1);
  setAll(1);
  writer.begin(device, 1, Json::object());
  std::function<void()> calls[] = {
      [&] { writer.finish(); },
      [&] { writer.begin(device, 10, Json::object()); },
      [&] {
        for (int i = 0; i < 60000; ++i) {
          writer.poll();
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
      }};
  for (const auto &call : calls) {
    beginFailing(writer, device);
    EXPECT_TRUE(throwsWith<std::exception>("not finite", call));
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  expectHolds(store->getPath(1), 1);
}

TEST_F(BackgroundSaving, IsNotForTheCpu) {
  CheckpointWriter writer(*store, 1);
  EXPECT_ANY_THROW(beginFailing(writer, *test.device));
}

TEST_F(BackgroundSaving, NeedsMemoryToSpare) {
  CheckpointWriter writer(*store, 1, [] { return uint64_t(4 * weightCount); });
  EXPECT_ANY_THROW(beginFailing(writer, device));
  setAll(1);
  expectHolds(writer.begin(device, 1, Json::object()), 1);
}
