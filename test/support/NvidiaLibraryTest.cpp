//===- NvidiaLibraryTest.cpp - Where libraries are found ------------------===//

#include "support/NvidiaLibrary.h"
#include "test/support/Scratch.h"

#include <csignal>

using namespace ftc;

namespace fs = std::filesystem;

/// Runs in a child, so that the variables that it sets go no further.
static void searchWheels(const fs::path &environment) {
  std::vector<std::string> names = {"libftctest.so.13", "libftctest.so.12"};
  unsetenv("FTC_CUDA_PATH");
  EXPECT_REFUSED(loadNvidiaLibrary("Test", names),
                 "cannot find Test (libftctest.so.13 or libftctest.so.12)");

  fs::path wheel = environment / "lib/python3.12/site-packages/nvidia/test/lib";
  fs::create_directories(wheel);
  fs::create_directories(environment / "bin");
  std::ofstream(wheel / names[0]) << "not a library";
  setenv("PATH", (environment / "bin").c_str(), 1);
  EXPECT_REFUSED(loadNvidiaLibrary("Test", names), "cannot load Test: ");

  fs::create_symlink(SharedLibrary("libm.so.6").getPath(), wheel / names[1]);
  SharedLibrary library = loadNvidiaLibrary("Test", names);
  EXPECT_EQ(library.get<double(double)>("sqrt")(9), 3);
  EXPECT_REFUSED(library.get<void()>("absent"), "has no function absent");

  setenv("FTC_CUDA_PATH", environment.c_str(), 1);
  EXPECT_REFUSED(loadNvidiaLibrary("Test", names), "in FTC_CUDA_PATH");
  _exit(testing::Test::HasFailure());
}

TEST(NvidiaLibraryDeathTest, IsFoundAmongThePackagesOfAPythonOnThePath) {
  Scratch scratch;
  EXPECT_EXIT(searchWheels(scratch.folder / "odd [name]*"),
              testing::ExitedWithCode(0), "");
}

TEST(NvidiaLibrary, HasItsHeadersBesideIt) {
  for (auto [library, headers] :
       {std::pair("cuda/lib64", "cuda/include"),
        {"cuda/targets/x86_64-linux/lib", "cuda/targets/x86_64-linux/include"},
        {"nvidia/cu13/lib", "nvidia/cu13/include"},
        {"nvidia/cuda_nvrtc/lib", "nvidia/cuda_runtime/include"}}) {
    Scratch scratch;
    for (const char *folder : {library, headers, "links"})
      fs::create_directories(scratch.folder / folder);
    fs::path file = scratch.write(library + std::string("/libnvrtc.so"), "");
    fs::path link = scratch.folder / "links/libnvrtc.so";
    fs::create_symlink(file, link);
    scratch.write(headers + std::string("/cuda_bf16.h"), "");
    for (const fs::path &path : {file, link})
      EXPECT_EQ(findCudaHeaders(path), fs::canonical(scratch.folder / headers));
  }
}

TEST(NvidiaLibrary, IsAskedInAChild) {
  size_t calls = 0;
  EXPECT_EQ(askWithoutLoading([&] { return ++calls; }), 1U);
  EXPECT_EQ(calls, 0U);
  EXPECT_FALSE(askWithoutLoading([]() -> size_t { fail("no library"); }));
  EXPECT_FALSE(askWithoutLoading([]() -> size_t { return raise(SIGKILL); }));
}
