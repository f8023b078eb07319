//===- TestPlan.h - A small plan that either back end runs ----------------===//

#ifndef FTC_TEST_RUNTIME_CORE_DEVICE_TESTPLAN_H
#define FTC_TEST_RUNTIME_CORE_DEVICE_TESTPLAN_H

#include "CudaToolkit.h"
#include "test/runtime/TestDevice.h"

#if FTC_HAS_CUDA
#include "runtime/core/cuda/CudaDevice.h"
#endif

namespace ftc {

/// Has the kernels of Inputs/conformance.cu.
class TestPlan : public PlanBuilder {
public:
  enum Kernel { Add, Sum, Fallback };

  explicit TestPlan(int64_t bound = 200) {
    for (CountInfo &count : plan.counts)
      count.bound = bound;
    plan.images = {{.isPtx = true, .arch = 80}};
    for (const char *name : {"add", "sum", "fallback"})
      plan.kernels.push_back({.name = name,
                              .items = 1,
                              .symbol = name,
                              .blocks = 2,
                              .threads = 32});
  }

  size_t add(const std::string &name, const char *role, int64_t size,
             const char *dtype = "f32") {
    plan.arenaBytes = (plan.arenaBytes + 255) / 256 * 256;
    return PlanBuilder::add(name, role, {size}, dtype);
  }

  static Extent fixed(int64_t size) { return {.limit = size}; }
  static Extent follow(const char *count, int64_t start = 0,
                       int64_t limit = 200) {
    return {PlanBuilder().plan.findCount(count), start, limit};
  }

  void call(const char *function, Kernel kernel, Extent extent, size_t from,
            size_t to) {
    plan.functions[function].emplace_back(
        KernelLaunch{size_t(kernel), {from, to}, {extent}});
  }

  /// C [2, 3] = A' B, for A [rows, 2] and B [rows, 3].
  void multiply(const char *function, size_t a, size_t b, size_t c,
                bool accumulate) {
    plan.functions[function].emplace_back(ProductLaunch{
        fixed(2), fixed(3), follow("rows"), a, b, c, /*lda=*/2,
        /*ldb=*/3, /*ldc=*/3, /*transposeA=*/true,
        /*transposeB=*/false, accumulate, DType::F32, DType::F32, Fallback});
  }
};

inline std::unique_ptr<Device> createTestCpu(const Plan &plan) {
  static constexpr FtcKernel kernels[] = {
      [](void *const *buffers, const int64_t *extents, int64_t) {
        for (int64_t i = 0; i < extents[0]; ++i)
          static_cast<float *>(buffers[1])[i] +=
              static_cast<float *>(buffers[0])[i];
      },
      [](void *const *buffers, const int64_t *extents, int64_t) {
        for (int64_t i = 0; i < extents[0]; ++i)
          *static_cast<double *>(buffers[1]) +=
              static_cast<float *>(buffers[0])[i];
      }};
  return createCpuDevice(plan, kernels, 2);
}

#if FTC_HAS_CUDA
/// Where the simulated GPU lists what this process has asked of it.
inline std::filesystem::path getSimulatorLog() {
  static FILE *file = std::tmpfile();
  return fmt::format("/proc/self/fd/{}", fileno(file));
}

inline std::unique_ptr<Device> createTestGpu(const Plan &plan) {
  auto tests =
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() /
      "test";
  setenv("FTC_CUDA_PATH", (tests / "cuda/doubles").c_str(), 1);
  setenv("FTC_SIM_KERNELS",
         (tests / "runtime/core/device/conformance.so").c_str(), 1);
  setenv("FTC_SIM_LOG", getSimulatorLog().c_str(), 1);
  // Once it is loaded, the loader gives it to whoever asks for its name.
  if (SharedLibrary driver(tests / "cuda/doubles/libcuda.so.1"); !driver)
    fail("{}", driver.getProblem());
  // The double reads only the names.
  static constexpr FtcImage image = {"\n.version 8.0\n.target sm_80\n.entry "
                                     "add(\n.entry sum(\n.entry fallback("};
  return std::make_unique<cuda::CudaDevice>(plan, &image, DeviceRequest());
}
#endif

/// Builds a plan in `builder`, then runs it on `device`.
class DeviceTest : public testing::Test {
protected:
  using Factory = std::unique_ptr<Device> (*)(const Plan &);

  void start(Factory create) { device = create(plan.emplace(builder.build())); }

  std::vector<double> get(std::string_view name, size_t count,
                          size_t first = 0) const {
    std::vector<double> values(count);
    device->download(*plan->find(name), first, count, DType::F64,
                     values.data());
    return values;
  }

  void set(std::string_view name, const std::vector<double> &values) const {
    device->setInput(name, values);
  }

  TestPlan builder;
  std::optional<Plan> plan;
  std::unique_ptr<Device> device;
};

} // namespace ftc

#endif // FTC_TEST_RUNTIME_CORE_DEVICE_TESTPLAN_H
