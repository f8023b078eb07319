//===- CudaDeviceTest.cpp - Buckets, graphs, images and refusals ----------===//

#include "test/runtime/core/device/TestPlan.h"

#if FTC_HAS_CUDA
#include <set>

using namespace ftc;
using namespace ftc::cuda;

namespace {
class CudaDeviceTest : public DeviceTest {
protected:
  void TearDown() override {
    device.reset();
    for (const char *name : variables)
      unsetenv(name);
  }

  void setVariable(const char *name, const char *value) {
    setenv(name, value, 1);
    variables.push_back(name);
  }

  /// How often the simulator met each kind of event during `action`.
  template <typename Action>
  std::map<std::string, int> countEvents(Action action) {
    std::ifstream log(getSimulatorLog(), std::ios::ate);
    action();
    std::map<std::string, int> counts;
    for (std::string line; std::getline(log, line);)
      ++counts[line.substr(0, line.find(' '))];
    return counts;
  }

  /// `f` adds the live tokens of `x` to the metric `total`.
  void startSum(int64_t bound) {
    builder = TestPlan(bound);
    builder.add("scalar", "setting", 1, "f64");
    size_t x = builder.add("x", "input", bound, "f32");
    builder.add("weight", "parameter", 1);
    builder.call("f", TestPlan::Sum, TestPlan::follow("tokens", 0, bound), x,
                 builder.add("total", "metric", 1, "f64"));
    builder.add("other", "metric", 1, "f64");
    start(createTestGpu);
    set("x", std::vector<double>(bound, 1));
  }

  std::vector<const char *> variables;
};
} // namespace

TEST(Bucket, WastesLittleInFewBuckets) {
  constexpr int64_t bound = 16000;
  Plan plan = TestPlan(bound).plan;
  std::set<int64_t> buckets;
  for (int64_t tokens = 0; tokens <= bound; ++tokens) {
    Counts padded = padCounts({tokens, tokens / 3, 1}, plan);
    int64_t most = std::max<int64_t>(64, tokens / (tokens < 8192 ? 8 : 32));
    ASSERT_TRUE(padded[0] >= tokens && padded[0] < tokens + most &&
                padded[0] <= bound);
    ASSERT_TRUE(padded[1] >= tokens / 3 && padded[1] < tokens / 3 + most);
    if (tokens > bound * 9 / 10)
      buckets.insert(padded[0]);
  }
  EXPECT_LE(buckets.size(), 7U);
}

TEST(Kernels, ChoosesTheBestImage) {
  TestPlan builder;
  builder.plan.cudaVersion = 12090;
  builder.plan.images = {
      {.arch = 80}, {.arch = 86}, {.isPtx = true, .arch = 86}, {.arch = 120}};
  Plan plan = builder.build();
  auto choose = [&](int arch, int driver = 13000) {
    return chooseImage(plan, {"GPU", arch, 0, driver});
  };
  EXPECT_EQ(choose(80), 0U);
  EXPECT_EQ(choose(89, 12000), 1U);
  EXPECT_EQ(choose(100), 2U);
  EXPECT_EQ(choose(121), 3U);
  EXPECT_TRUE(throwsWith("--arch sm_75", [&] { choose(75); }));
  EXPECT_TRUE(throwsWith("runs CUDA 12.4, and this trainer needs 12.9",
                         [&] { choose(90, 12040); }));
}

TEST_F(CudaDeviceTest, ReplaysOneGraphForABucketAndWaitsOnlyForMetrics) {
  startSum(200);
  auto events = countEvents([&] {
    for (int64_t tokens : {70, 128, 65, 100}) {
      set("scalar", {1});
      set("x", std::vector<double>(tokens, 1));
      // No launch follows the rows, so they make no other bucket.
      device->run("f", {/*tokens=*/tokens, /*rows=*/tokens / 2});
    }
  });
  EXPECT_EQ(events["capture"], 1);
  EXPECT_EQ(events["replay"], 3);
  EXPECT_EQ(events["upload"], 2 * 4);
  EXPECT_EQ(events["sync"], 0);

  events = countEvents(
      [&] { EXPECT_EQ(get("total", 1)[0] + get("other", 1)[0], 363); });
  EXPECT_EQ(events["download"], 1);
}

TEST_F(CudaDeviceTest, KeepsTheMostRecentGraphs) {
  size_t x = builder.add("x", "state", 1);
  // There is room for two graphs of this function.
  for (size_t i = 0; i < Graphs::capacity / 2; ++i)
    builder.call("f", TestPlan::Add, TestPlan::follow("tokens", 0, 0), x, x);
  setVariable("FTC_SIM_SKIP", "1");
  start(createTestGpu);
  auto countCaptures = [&](int64_t tokens) {
    return countEvents([&] { device->run("f", {tokens}); })["capture"];
  };
  EXPECT_EQ(countCaptures(1), 1);
  EXPECT_EQ(countCaptures(65), 1);
  EXPECT_EQ(countCaptures(1), 0);
  EXPECT_EQ(countCaptures(129), 1);
  EXPECT_EQ(countCaptures(1), 0);
  EXPECT_EQ(countCaptures(65), 1);
}

TEST_F(CudaDeviceTest, KeepsGraphsOfTokensAndOfRowsApart) {
  size_t x = builder.add("x", "input", 200), y = builder.add("y", "state", 200);
  for (const char *count : {"tokens", "tokens", "rows"})
    builder.call("accumulate", TestPlan::Add, TestPlan::follow(count), x, y);
  start(createTestGpu);
  set("x", std::vector<double>(200, 1));
  auto events = countEvents([&] {
    for (Counts counts : {Counts{70, 10}, {190, 70}, {190, 10}, {70, 70}})
      device->run("accumulate", counts);
  });
  EXPECT_EQ(events["capture"], 4);
  EXPECT_EQ(get("y", 1)[0], 12);
  EXPECT_EQ(get("y", 1, 69)[0], 10);
  EXPECT_EQ(device->getAccount()["passes"]["count"], 4);
  EXPECT_EQ(device->getAccount()["passes"]["replayed"], 2);
}

TEST_F(CudaDeviceTest, UsesTheFallbackWhereTheLibraryDeclines) {
  size_t a = builder.add("a", "input", 400), b = builder.add("b", "input", 600);
  builder.multiply("accumulate", a, b, builder.add("c", "state", 6), false);
  auto run = [&](const char *summary) {
    device.reset();
    start(createTestGpu);
    EXPECT_NE(device->describeKernels().find(summary), std::string::npos)
        << device->describeKernels();
    set("a", {1, 2});
    set("b", {3, 4, 5});
    auto events = countEvents(
        [&] { device->run("accumulate", {/*tokens=*/1, /*rows=*/1}); });
    EXPECT_EQ(get("c", 6), (std::vector<double>{3, 4, 5, 6, 8, 10}));
    return events["launch"];
  };
  EXPECT_EQ(run("products: cuBLASLt 13."), 0);
  setVariable("FTC_SIM_DECLINE", "empty");
  EXPECT_EQ(run("no algorithm for their shapes), 100.0% of the arithmetic"), 1);
  setVariable("FTC_TWINS", "1");
  EXPECT_EQ(run("products: generated (FTC_TWINS=1)"), 1);
  setVariable("FTC_NO_CUBLASLT", "1");
  EXPECT_EQ(run("products: generated (FTC_NO_CUBLASLT=1)"), 1);
  EXPECT_EQ(device->getAccount()["arithmetic"], Json::parse(R"([
    {"work": "products", "by": "generated", "reason": "FTC_NO_CUBLASLT=1",
     "share": 1.0}])"));
}

TEST_F(CudaDeviceTest, SplitsAProductThatTheLibraryDeclines) {
  size_t a = builder.add("a", "input", 400), b = builder.add("b", "input", 600);
  builder.multiply("accumulate", a, b, builder.add("c", "state", 6), false);
  setVariable("FTC_SIM_DECLINE", "192");
  start(createTestGpu);
  set("a", std::vector<double>(size_t(2) * 150, 2));
  set("b", std::vector<double>(size_t(3) * 150, 3));
  auto events = countEvents([&] { device->run("accumulate", {150, 150}); });
  EXPECT_EQ(get("c", 6), std::vector<double>(6, 900));
  EXPECT_EQ(events["product"], 2);
  EXPECT_EQ(events["launch"], 0);
  Json account = device->getAccount();
  EXPECT_EQ(account["arithmetic"].size(), 1U);
  EXPECT_EQ(account["arithmetic"][0]["by"], "cuBLASLt");
  EXPECT_DOUBLE_EQ(account["passes"]["padding"], 42.0 / 150);
}

TEST_F(CudaDeviceTest, AsksForLargeSharedMemory) {
  builder.call("f", TestPlan::Add, TestPlan::fixed(1),
               builder.add("x", "state", 1), builder.add("y", "state", 1));
  builder.plan.kernels[0].sharedBytes = 1 << 20;
  EXPECT_TRUE(throwsWith("of shared memory", [&] { start(createTestGpu); }));
  builder.plan.kernels[0].sharedBytes = 64 << 10;
  start(createTestGpu);
  set("x", {4});
  device->run("f");
  EXPECT_EQ(get("y", 1)[0], 4);
}

TEST_F(CudaDeviceTest, RefusesTooLittleMemory) {
  builder.plan.arenaBytes = 2U << 30;
  setVariable("FTC_SIM_MEMORY_MIB", "1024");
  EXPECT_TRUE(throwsWith("of GPU memory", [&] { start(createTestGpu); }));
}

TEST_F(CudaDeviceTest, ProbesWithoutThrowing) {
  start(createTestGpu);
  EXPECT_EQ(probeGpu().value().arch, 80);
  EXPECT_FALSE(probeGpu(1));
  EXPECT_TRUE(throwsWith("no cuda:1", [&] { describeGpu(1); }));
}
#endif
