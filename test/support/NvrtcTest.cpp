//===- NvrtcTest.cpp - What is compiled, and what is recalled -------------===//

#include "support/Nvrtc.h"

#include "CudaToolkit.h"
#include "support/CacheFolder.h"
#include "test/support/Scratch.h"

#include <set>
#include <sys/stat.h>

#if FTC_HAS_CUDA
using namespace ftc;
namespace fs = std::filesystem;

namespace {
class NvrtcTest : public testing::Test {
protected:
  void TearDown() override { fs::remove_all(folder); }

  static cuda::Nvrtc load() {
    // The tests of the simulated GPU leave it set.
    unsetenv("FTC_CUDA_PATH");
    return {std::array{80, 90}, 0};
  }

  /// A new file replaces an entry whenever its text is compiled.
  std::set<ino_t> listEntries() const {
    std::set<ino_t> entries;
    std::error_code absent;
    struct stat status{};
    for (const auto &entry : fs::directory_iterator(folder, absent))
      if (stat(entry.path().c_str(), &status) == 0)
        entries.insert(status.st_ino);
    return entries;
  }

  const std::string source =
      "extern \"C\" __global__ void set(int *x) { *x = 1; }\n";
  fs::path folder = getCacheHome() / "ftc" / "nvrtc";
  cuda::Nvrtc nvrtc = load();
};
} // namespace

TEST_F(NvrtcTest, RecallsOnlyTheSameWork) {
  cuda::Nvrtc::Result first = nvrtc.compile(source, 80);
  std::set<ino_t> entries = listEntries();
  cuda::Nvrtc::Result again = nvrtc.compile(source, 80);
  EXPECT_EQ(entries.size(), 1U);
  EXPECT_EQ(listEntries(), entries);
  EXPECT_EQ(std::tie(again.cubin, again.ptx, again.log),
            std::tie(first.cubin, first.ptx, first.log));
  EXPECT_NE(again.log.find("registers"), std::string::npos);

  EXPECT_NE(nvrtc.compile(source, 90).ptx, first.ptx);
  EXPECT_NE(nvrtc.compile(source + "__device__ int y;", 80).ptx, first.ptx);
  for (const char *file : {"/a/one.cu", "/a/two.cu"})
    EXPECT_NE(nvrtc.compileFile(source, file, 80).ptx.find(file),
              std::string::npos);
  EXPECT_EQ(listEntries().size(), 5U);
}

TEST_F(NvrtcTest, KeepsNoError) {
  EXPECT_REFUSED(nvrtc.compileFile(source + "oops", "/a/one.cu", 80),
                 "/a/one.cu(2): error");
  EXPECT_TRUE(listEntries().empty());
}

TEST_F(NvrtcTest, SeesAChangeToAnIncludedFile) {
  Scratch scratch;
  auto compile = [&](const std::string &header) {
    scratch.write("own.h", header);
    return nvrtc.compileFile("#include \"own.h\"\n" + source,
                             scratch.folder / "main.cu", 80);
  };
  EXPECT_NE(compile("__device__ int y;").ptx, compile("__device__ int z;").ptx);
}
#endif
