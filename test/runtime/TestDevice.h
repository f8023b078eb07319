//===- TestDevice.h - A CPU device for a plan built in a test -------------===//

#ifndef FTC_TEST_RUNTIME_TESTDEVICE_H
#define FTC_TEST_RUNTIME_TESTDEVICE_H

#include "runtime/core/cpu/CpuDevice.h"
#include "runtime/core/plan/Encoding.h"
#include "support/Error.h"

#include <gtest/gtest.h>

namespace ftc {

class PlanBuilder {
public:
  /// Returns the variable's offset.
  size_t add(const std::string &name, const char *role, const Shape &shape,
             const char *dtype = "f32",
             Initializer init = {Initializer::Kind::Normal, 1}) {
    size_t offset = plan.arenaBytes;
    plan.arenaBytes += countElements(shape) * sizeof(double);
    plan.variables.add({.name = name,
                        .role = parseWord<Role>(role),
                        .dtype = parseWord<DType>(dtype),
                        .shape = shape,
                        .offset = offset,
                        .init = init});
    return offset;
  }

  /// As a trainer would get it.
  Plan build() const { return decodePlan(encode(plan)); }

  Plan plan{.counts = {{"tokens", CountKind::Elements, 8},
                       {"rows", CountKind::Selection, 8},
                       {"examples", CountKind::Examples, 8}}};
};

struct TestDevice {
  explicit TestDevice(const PlanBuilder &builder,
                      const FtcKernel *kernels = nullptr, int threads = 1)
      : plan(builder.build()), device(createCpuDevice(plan, kernels, threads)) {
  }

  void set(std::string_view name, const std::vector<double> &values) const {
    device->setInput(name, values);
  }

  std::vector<double> get(std::string_view name) const {
    const Variable &variable = *plan.find(name);
    std::vector<double> values(variable.elements());
    device->download(variable, 0, values.size(), DType::F64, values.data());
    return values;
  }

  Plan plan;
  std::unique_ptr<Device> device;
};

/// Gives each test an empty `folder`.
class FolderTest : public testing::Test {
protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "ftc-runtime-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path folder;
};

/// Whether `action` throws an `Error` whose message holds `part`.
template <typename Error = InputError, typename Action>
testing::AssertionResult throwsWith(std::string_view part, Action action) {
  try {
    action();
  } catch (const Error &error) {
    if (std::string_view(error.what()).find(part) != part.npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

} // namespace ftc

#endif // FTC_TEST_RUNTIME_TESTDEVICE_H
