//===- ConformanceTest.cpp - What every device does alike -----------------===//

#include "test/runtime/core/device/TestPlan.h"

#include <numeric>

using namespace ftc;

namespace {
using Doubles = std::vector<double>;

class Conformance : public DeviceTest,
                    public testing::WithParamInterface<std::string> {
protected:
  void start() {
#if FTC_HAS_CUDA
    if (GetParam() == "cuda")
      return DeviceTest::start(createTestGpu);
#endif
    DeviceTest::start(createTestCpu);
  }
};
} // namespace

INSTANTIATE_TEST_SUITE_P(Cpu, Conformance, testing::Values("cpu"));
#if FTC_HAS_CUDA
INSTANTIATE_TEST_SUITE_P(Cuda, Conformance, testing::Values("cuda"));
#endif

TEST_P(Conformance, StartsZeroedAndZeroesOneVariable) {
  auto roles = {"parameter", "gradient", "state", "copy",
                "input",     "setting",  "metric"};
  for (const char *role : roles)
    builder.add(role, role, 3);
  start();
  for (const char *role : roles) {
    EXPECT_EQ(get(role, 3), Doubles(3)) << role;
    set(role, {1, 2, 3});
  }
  for (const char *role : roles) {
    EXPECT_EQ(get(role, 3), (Doubles{1, 2, 3})) << role;
    device->zero(*plan->find(role));
    EXPECT_EQ(get(role, 3), Doubles(3)) << role;
  }
}

TEST_P(Conformance, ConvertsPartOfAVariable) {
  builder.add("x", "parameter", 4, "bf16");
  start();
  set("x", {9, 9, 9, 9});
  std::array values = {1 + 0x1p-9F, 3.0F};
  device->upload(*plan->find("x"), 1, 2, DType::F32, values.data());
  EXPECT_EQ(get("x", 4), (Doubles{9, 1, 3, 9}));
  EXPECT_EQ(get("x", 1, 2), Doubles{3});
}

TEST_P(Conformance, MovesLargeVariables) {
  Doubles values(2'500'001);
  std::iota(values.begin(), values.end(), 0);
  builder.add("x", "state", std::ssize(values));
  start();
  set("x", values);
  EXPECT_TRUE(get("x", values.size()) == values);
}

TEST_P(Conformance, GivesEachMicroBatchItsOwnInputsAndCounts) {
  size_t x = builder.add("x", "input", 200),
         total = builder.add("total", "metric", 1, "f64");
  builder.call("f", TestPlan::Sum, TestPlan::follow("tokens"), x, total);
  start();
  double expected = 0;
  for (int64_t tokens : {5, 7, 200, 64, 0, 65, 6, 199}) {
    set("x", Doubles(tokens, double(tokens)));
    device->run("f", {/*tokens=*/tokens});
    expected += double(tokens * tokens);
  }
  EXPECT_EQ(get("total", 1)[0], expected);
  device->run("f", {/*tokens=*/1});
  EXPECT_EQ(get("total", 1)[0], expected + 199);
}

TEST_P(Conformance, RefusesToReadAnInputThatWasNeverSet) {
  size_t x = builder.add("batch/x", "input", 1);
  builder.call("f", TestPlan::Sum, TestPlan::fixed(1), x,
               builder.add("total", "metric", 1, "f64"));
  builder.plan.inputs["f"] = {"batch/x"};
  start();
  set("batch/misspelt", {3});
  EXPECT_TRUE(throwsWith<std::runtime_error>("'f' reads batch/x",
                                             [&] { device->run("f"); }));
  set("batch/x", {3});
  device->run("f");
  EXPECT_EQ(get("total", 1)[0], 3);
}

TEST_P(Conformance, FollowsAnyCountThatThePlanDeclares) {
  builder.plan.counts.push_back({"frames", CountKind::Elements, 200});
  size_t x = builder.add("x", "input", 200);
  builder.call("f", TestPlan::Sum, {builder.plan.findCount("frames"), 0, 200},
               x, builder.add("total", "metric", 1, "f64"));
  start();
  set("x", Doubles(200, 1));
  device->run("f", plan->makeCounts({{"tokens", 5}, {"frames", 70}}));
  EXPECT_EQ(get("total", 1)[0], 70);
  EXPECT_TRUE(throwsWith<std::runtime_error>(
      "no count 'frame'", [&] { plan->makeCounts({{"frame", 1}}); }));
}

TEST_P(Conformance, ResolvesChunksAndFixedExtents) {
  size_t x = builder.add("x", "input", 200);
  builder.call("f", TestPlan::Sum, TestPlan::follow("rows", 70, 10), x,
               builder.add("chunk", "metric", 1, "f64"));
  builder.call("g", TestPlan::Sum, TestPlan::fixed(150), x,
               builder.add("fixed", "metric", 1, "f64"));
  start();
  set("x", Doubles(200, 1));
  device->run("g");
  EXPECT_EQ(get("fixed", 1)[0], 150);
  for (auto [rows, live] : {std::pair(3, 0), {70, 0}, {73, 3}, {190, 10}}) {
    device->zeroAll(Role::Metric);
    device->run("f", {/*tokens=*/200, /*rows=*/rows});
    EXPECT_EQ(get("chunk", 1)[0], live) << rows;
  }
}

TEST_P(Conformance, MultipliesOverLiveRowsOnly) {
  size_t a = builder.add("a", "input", 400), b = builder.add("b", "input", 600),
         c = builder.add("c", "state", 6);
  builder.multiply("assign", a, b, c, /*accumulate=*/false);
  builder.multiply("add", a, b, c, /*accumulate=*/true);
  start();
  set("a", Doubles(400, 1));
  set("b", Doubles(600, 2));
  device->run("assign", {/*tokens=*/200, /*rows=*/200});
  EXPECT_EQ(get("c", 6), Doubles(6, 400));

  set("a", {1, 2, 3, 4});
  set("b", {1, 10, 100, 2, 20, 200});
  device->run("assign", {/*tokens=*/9, /*rows=*/2});
  device->run("add", {/*tokens=*/9, /*rows=*/2});
  device->run("add", {/*tokens=*/9, /*rows=*/0});
  EXPECT_EQ(get("c", 6), (Doubles{14, 140, 1400, 20, 200, 2000}));
  device->run("assign", {/*tokens=*/9, /*rows=*/0});
  EXPECT_EQ(get("c", 6), Doubles(6));
}

TEST_P(Conformance, MultipliesMoreEntriesThanAGridHolds) {
  constexpr int64_t entries = 70'000;
  builder = TestPlan(entries);
  Extent one = TestPlan::fixed(1);
  builder.plan.functions["f"] = {
      ProductLaunch{.m = one,
                    .n = one,
                    .k = one,
                    .a = builder.add("a", "input", entries),
                    .b = builder.add("b", "input", entries),
                    .c = builder.add("c", "state", entries),
                    .lda = 1,
                    .ldb = 1,
                    .ldc = 1,
                    .batch = TestPlan::follow("rows", 0, entries),
                    .strideA = 1,
                    .strideB = 1,
                    .strideC = 1}};
  start();
  Doubles a(entries - 9), expected(entries);
  for (size_t i = 0; i < a.size(); ++i)
    expected[i] = 2 * (a[i] = double(i));
  set("a", a);
  set("b", Doubles(a.size(), 2));
  device->run("f", {/*tokens=*/entries, /*rows=*/std::ssize(a)});
  EXPECT_TRUE(get("c", entries) == expected);
}

TEST_P(Conformance, RunsLaunchesInOrder) {
  size_t x = builder.add("x", "state", 2), y = builder.add("y", "state", 2);
  builder.call("f", TestPlan::Add, TestPlan::fixed(2), x, y);
  builder.plan.functions["f"].emplace_back(CopyLaunch{y, x, 4});
  start();
  set("x", {1, 5});
  for (int i = 0; i < 4; ++i)
    device->run("f");
  EXPECT_EQ(get("y", 2), (Doubles{8, 20}));
  EXPECT_TRUE(throwsWith<std::runtime_error>("no function 'g'",
                                             [&] { device->run("g"); }));
}

TEST_P(Conformance, RunsAndTimesSomeLaunches) {
  size_t x = builder.add("x", "input", 2),
         total = builder.add("total", "metric", 1, "f64");
  builder.call("f", TestPlan::Sum, TestPlan::fixed(1), x, total);
  builder.call("f", TestPlan::Sum, TestPlan::follow("tokens"), x, total);
  start();
  set("x", {1, 2});
  std::span<const Launch> launches = plan->getFunction("f");
  EXPECT_EQ(device->runTimed(launches.last(1), {/*tokens=*/2}).size(), 1U);
  EXPECT_EQ(get("total", 1)[0], 3);

  size_t timed = 0;
  device->timesListener = [&](std::string_view, const Counts &,
                              std::span<const double> seconds) {
    timed += seconds.size();
  };
  device->run("f", {/*tokens=*/2});
  EXPECT_EQ(get("total", 1)[0], 7);
  EXPECT_EQ(timed, 2U);
}
