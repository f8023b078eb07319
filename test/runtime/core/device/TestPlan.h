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
    document["bounds"] = {
        {"tokens", bound}, {"rows", bound}, {"examples", bound}};
    document["images"] = Json::parse(R"([{"kind": "ptx", "arch": 80}])");
    for (const char *name : {"add", "sum", "fallback"})
      document["kernels"].push_back({{"name", name},
                                     {"location", ""},
                                     {"items", 1},
                                     {"symbol", name},
                                     {"blocks", 2},
                                     {"threads", 32}});
  }

  size_t add(const std::string &name, const char *role, int64_t size,
             const char *dtype = "f32") {
    document["arena_bytes"] =
        (document["arena_bytes"].get<size_t>() + 255) / 256 * 256;
    return PlanBuilder::add(name, role, {size}, dtype);
  }

  static Json follow(const char *count, int64_t start = 0,
                     int64_t limit = 200) {
    return {{"count", count}, {"start", start}, {"limit", limit}, {"scale", 1}};
  }

  void call(const char *function, Kernel kernel, const Json &extent,
            size_t from, size_t to) {
    document["functions"][function].push_back(
        {{"kernel", int(kernel)},
         {"buffers", {from, to}},
         {"extents", Json::array({extent})}});
  }

  /// C [2, 3] = A' B, for A [rows, 2] and B [rows, 3].
  void multiply(const char *function, size_t a, size_t b, size_t c,
                bool accumulate) {
    Json product = {{"m", 2},
                    {"n", 3},
                    {"k", follow("rows")},
                    {"a", a},
                    {"b", b},
                    {"c", c},
                    {"lda", 2},
                    {"ldb", 3},
                    {"ldc", 3},
                    {"transpose_a", true},
                    {"transpose_b", false},
                    {"accumulate", accumulate},
                    {"fallback", int(Fallback)}};
    document["functions"][function].push_back({{"product", product}});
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
  return std::format("/proc/self/fd/{}", fileno(file));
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

  void start(Factory create) {
    device = create(plan.emplace(builder.document));
  }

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
