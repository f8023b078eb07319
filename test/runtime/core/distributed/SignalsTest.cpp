//===- SignalsTest.cpp - Signals that end a trainer -----------------------===//

#include "runtime/core/distributed/Signals.h"

#include "support/Files.h"

#include <gtest/gtest.h>
#include <unistd.h>

using namespace ftc;

namespace fs = std::filesystem;

static char readShortenedFile() {
  fs::path path = fs::temp_directory_path() / fmt::format("ftc-{}", getpid());
  writeFile(path, "abc");
  MappedFile file(path);
  fs::resize_file(path, 0);
  fs::remove(path);
  exitOnSignals();
  return *static_cast<const volatile char *>(file.bytes().data());
}

TEST(SignalsDeathTest, AFileThatShrinksGivesAMessage) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(readShortenedFile(), testing::ExitedWithCode(1),
              "rewritten or lost while it was being read");
}
