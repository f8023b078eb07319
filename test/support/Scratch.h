//===- Scratch.h - Files and refusals in unit tests -----------------------===//

#ifndef FTC_TEST_SUPPORT_SCRATCH_H
#define FTC_TEST_SUPPORT_SCRATCH_H

#include "support/Error.h"

#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>

namespace ftc {

/// A folder that lasts as long as the object.
class Scratch {
public:
  Scratch() {
    std::string name = testing::TempDir() + "ftc-XXXXXX";
    if (!mkdtemp(name.data()))
      fail("can't create {}", name);
    folder = name;
  }
  Scratch(const Scratch &) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::filesystem::path write(const std::string &name,
                              std::string_view bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::filesystem::path folder;
};

template <typename Action>
testing::AssertionResult refusesWith(Action action, std::string_view part) {
  try {
    action();
  } catch (const InputError &error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "refused with: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was refused";
}

/// Expects bad input, with `part` in the message.
#define EXPECT_REFUSED(statement, part)                                        \
  EXPECT_TRUE(::ftc::refusesWith([&] { statement; }, part))

} // namespace ftc

#endif // FTC_TEST_SUPPORT_SCRATCH_H
