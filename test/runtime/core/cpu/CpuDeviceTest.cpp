//===- CpuDeviceTest.cpp - Launches of small plans ------------------------===//

#include "runtime/core/device/Features.h"
#include "support/Machine.h"
#include "test/runtime/TestDevice.h"

using namespace ftc;

static void addItemNumber(void *const *buffers, const int64_t *extents,
                          int64_t item) {
  if (item < extents[0])
    static_cast<float *>(buffers[0])[item] += float(item + 1);
}

static void halveItem(void *const *buffers, const int64_t *, int64_t item) {
  static_cast<float *>(buffers[0])[item] *= 0.5F;
}

constexpr FtcKernel testKernels[] = {addItemNumber, halveItem};

/// The function `f` calls one kernel on `x`.
static PlanBuilder planKernel(int kernel, int64_t items, Extent extent) {
  PlanBuilder builder;
  builder.add("unused", "input", {3});
  size_t x = builder.add("x", "input", {items});
  for (const char *name : {"add", "halve"})
    builder.plan.kernels.push_back({.name = name, .items = items});
  builder.plan.functions["f"] = {KernelLaunch{size_t(kernel), {x}, {extent}}};
  return builder;
}

TEST(CpuDevice, RunsEachItemOnce) {
  for (int64_t items : {1, 2, 1001}) {
    TestDevice test(planKernel(0, items, {.limit = items}), testKernels, 3);
    test.device->run("f");
    std::vector<double> x = test.get("x");
    for (int64_t i = 0; i < items; ++i)
      ASSERT_EQ(x[i], i + 1);
  }
}

TEST(CpuDevice, ClampsAndScalesLiveCounts) {
  Extent extent{PlanBuilder().plan.findCount("rows"), /*start=*/4, /*limit=*/2,
                /*scale=*/2};
  TestDevice test(planKernel(0, 6, extent), testKernels);
  for (int64_t rows : {3, 5, 8})
    test.device->run("f", {/*tokens=*/8, /*rows=*/rows});
  EXPECT_EQ(test.get("x"), (std::vector<double>{2, 4, 3, 4, 0, 0}));
}

TEST(CpuDevice, FlushesDenormalsInKernelsOnly) {
  TestDevice test(planKernel(1, 5000, {}), testKernels, 3);
  test.set("x", std::vector<double>(5000, 0x1p-126));
  test.device->run("f");
  EXPECT_EQ(test.get("x"), std::vector<double>(5000, 0));
  volatile float smallest = 0x1p-126F;
  EXPECT_GT(smallest * 0.5F, 0);
}

TEST(CpuDevice, MultipliesLiveRowsAndCopies) {
  PlanBuilder builder;
  size_t a = builder.add("a", "input", {2, 2}),
         b = builder.add("b", "input", {2, 2});
  size_t c = builder.add("c", "input", {2, 2}),
         d = builder.add("d", "input", {2});
  builder.plan.functions["f"] = {
      ProductLaunch{.m = {PlanBuilder().plan.findCount("tokens"), 0, 2},
                    .n = {.limit = 2},
                    .k = {.limit = 2},
                    .a = a,
                    .b = b,
                    .c = c,
                    .lda = 2,
                    .ldb = 2,
                    .ldc = 2,
                    .transposeB = true,
                    .accumulate = true},
      CopyLaunch{c, d, 4}};

  TestDevice test(builder);
  test.set("a", {1, 2, 3, 4});
  test.set("b", {5, 6, 7, 8});
  test.set("c", {100, 100, 100, 100});
  test.device->run("f", {/*tokens=*/1});
  EXPECT_EQ(test.get("c"), (std::vector<double>{117, 123, 100, 100}));
  EXPECT_EQ(test.get("d"), (std::vector<double>{117, 0}));
}

TEST(CpuDevice, RefusesAnArenaLargerThanMemory) {
  PlanBuilder builder;
  builder.plan.arenaBytes = getMemoryBytes() + 1;
  EXPECT_TRUE(throwsWith("of memory", [&] { TestDevice test(builder); }));
}

TEST(CpuDevice, RefusesACpuThatLacksAFeature) {
  PlanBuilder builder;
  builder.plan.cpuFeatures = {"sse3", "sse4.2"};
  setenv("FTC_HIDE_CPU_FEATURES", "avx,sse4.2", 1);
  EXPECT_TRUE(
      throwsWith("lacks: 'sse4.2';", [&] { TestDevice test(builder); }));
  unsetenv("FTC_HIDE_CPU_FEATURES");
}

TEST(Machine, SeesTheFeaturesThatTheCompilerSees) {
  auto has = [](const char *name) {
    return findMissingFeatures({name}).empty();
  };
  EXPECT_EQ(has("avx2"), bool(__builtin_cpu_supports("avx2")));
  EXPECT_EQ(has("fma"), bool(__builtin_cpu_supports("fma")));
  EXPECT_EQ(has("sse4a"), bool(__builtin_cpu_supports("sse4a")));
  EXPECT_EQ(has("avx512f"), bool(__builtin_cpu_supports("avx512f")));
  EXPECT_EQ(has("avx512vbmi"), bool(__builtin_cpu_supports("avx512vbmi")));
}
