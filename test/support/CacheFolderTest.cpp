//===- CacheFolderTest.cpp - Results that are kept between runs -----------===//

#include "support/CacheFolder.h"

#include "support/Hash.h"
#include "test/support/Scratch.h"

using namespace ftc;
namespace fs = std::filesystem;

namespace {

/// Keeps every unit test out of the user's own cache.
class ScratchCache : public testing::Environment {
  void SetUp() override { setenv("XDG_CACHE_HOME", scratch.folder.c_str(), 1); }
  Scratch scratch;
};

class Cache : public testing::Test {
protected:
  void TearDown() override {
    unsetenv("FTC_CACHE_GB");
    fs::remove_all(folder);
  }

  static std::string read(std::string_view key) {
    auto entry = CacheFolder("test").find(key);
    return std::string(entry ? entry->contents : "absent");
  }

  fs::path folder = getCacheHome() / "ftc" / "test";
};

} // namespace

[[maybe_unused]] static const auto *scratchCache =
    testing::AddGlobalTestEnvironment(new ScratchCache);

TEST_F(Cache, FindsOnlyWhatIsIntact) {
  CacheFolder cache("test");
  cache.store("a", "contents");
  cache.store("empty", "");
  EXPECT_EQ(read("a"), "contents");
  EXPECT_EQ(read("empty"), "");
  EXPECT_EQ(read("b"), "absent");

  std::string bytes = readBytes(folder / hashBytes("a"));
  writeFile(folder / hashBytes("b"), bytes);
  EXPECT_EQ(read("b"), "absent");
  for (const std::string &damaged :
       {"C" + bytes.substr(1), bytes.substr(0, 9), std::string()}) {
    writeFile(folder / hashBytes("a"), damaged);
    EXPECT_EQ(read("a"), "absent");
  }
}

TEST_F(Cache, RemovesTheLongestUnused) {
  setenv("FTC_CACHE_GB", "0.0025", 1);
  CacheFolder cache("test");
  for (const char *key : {"a", "b"}) {
    cache.store(key, key);
    fs::last_write_time(folder / hashBytes(key),
                        fs::file_time_type::clock::now() -
                            std::chrono::hours(1));
  }
  read("a");
  cache.store("c", "c");
  cache.store("large", std::string(3'000'000, 'x'));
  EXPECT_EQ(read("a") + read("b") + read("c") + read("large"),
            "aabsentcabsent");
}

TEST_F(Cache, MayBeUnwritableOrOff) {
  createFolders(folder.parent_path());
  writeFile(folder, "a file in the folder's place");
  CacheFolder("test").store("a", "a");
  EXPECT_EQ(read("a"), "absent");

  fs::remove(folder);
  setenv("FTC_CACHE_GB", "0", 1);
  CacheFolder("test").store("a", "");
  EXPECT_FALSE(fs::exists(folder));
  setenv("FTC_CACHE_GB", "lots", 1);
  EXPECT_REFUSED(read("a"), "FTC_CACHE_GB is 'lots'");
}
