//===- Nvrtc.cpp - Compiles CUDA text, with no GPU needed -----------------===//

#include "passes/cuda/Nvrtc.h"

#include "CudaToolkit.h"
#include "support/Error.h"
#include "support/NvidiaLibrary.h"

#if FTC_HAS_CUDA
#include <nvrtc.h>
#endif

namespace fs = std::filesystem;

namespace ftc::cuda {

#if FTC_HAS_CUDA
#define NVRTC(function) library.get<decltype(function)>(#function)

/// The 16-bit headers that came with `library`, in a toolkit or in a wheel.
static std::string findHeaders(const SharedLibrary &library) {
  fs::path folder = fs::weakly_canonical(library.getPath()).parent_path();
  for (const fs::path &candidate :
       {folder / "../include", folder / "../../cuda_runtime/include",
        fs::path(FTC_CUDA_INCLUDE)})
    if (fs::exists(candidate / "cuda_bf16.h"))
      return candidate;
  refuse("cuda_bf16.h is not beside {}; install the CUDA runtime's headers",
         folder.string());
}

Nvrtc::Nvrtc(std::span<const int> arches, int driverVersion) {
  std::vector<std::string> names{"libnvrtc.so.13", "libnvrtc.so.12"};
  if (std::ranges::min(arches) < 75 || (driverVersion && driverVersion < 13000))
    library = findNvidiaLibrary({names.back()});
  if (!library)
    library = loadNvidiaLibrary("NVRTC", names);
  loadNeighbours(library, "libnvrtc-builtins.so.*");
  headers = findHeaders(library);

  int count = 0;
  NVRTC(nvrtcGetNumSupportedArchs)(&count);
  std::vector<int> known(count);
  NVRTC(nvrtcGetSupportedArchs)(known.data());
  for (int arch : arches)
    if (std::ranges::find(known, arch) == known.end())
      refuse("--arch sm_{}: NVRTC {}.{} doesn't know it. {}", arch,
             getVersion() / 1000, getVersion() % 1000 / 10,
             arch < known.front()
                 ? "Install CUDA 12's, and set FTC_CUDA_PATH to its folder"
                 : "Check the number, or install a newer CUDA toolkit");
}

int Nvrtc::getVersion() const {
  int major = 0, minor = 0;
  NVRTC(nvrtcVersion)(&major, &minor);
  return major * 1000 + minor * 10;
}

Nvrtc::Result Nvrtc::compile(const std::string &source, int arch) const {
  nvrtcProgram program = nullptr;
  if (NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "kernels.cu", 0,
                                nullptr, nullptr) != NVRTC_SUCCESS)
    fail("NVRTC could not take the kernels' text");
  std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, NVRTC(nvrtcDestroyProgram));

  std::string target = std::format("--gpu-architecture=sm_{}", arch);
  std::string include = "--include-path=" + headers;
  // 177 and 550 warn of unused variables.
  std::array options{
      target.c_str(),           include.c_str(),   "--std=c++17",
      "--fmad=false",           "-default-device", "--ptxas-options=-v",
      "--diag-suppress=177,550"};
  nvrtcResult status =
      NVRTC(nvrtcCompileProgram)(program, options.size(), options.data());

  auto fetch = [&](auto getSize, auto getBytes) {
    size_t size = 0;
    getSize(program, &size);
    std::string bytes(size, '\0');
    getBytes(program, bytes.data());
    return bytes;
  };
  std::string log =
      fetch(NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog));
  std::erase(log, '\0');
  if (status != NVRTC_SUCCESS)
    fail("{}NVRTC failed for sm_{} ({}). This is a bug in ftc, not in the "
         "recipe",
         log, arch, NVRTC(nvrtcGetErrorString)(status));
  return {fetch(NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN)),
          fetch(NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX)), log};
}

#else

Nvrtc::Nvrtc(std::span<const int>, int) {
  refuse("this ftc was built without CUDA. Install a CUDA toolkit and build it "
         "again, or use --target cpu");
}

int Nvrtc::getVersion() const { fail("no Nvrtc can be made"); }

Nvrtc::Result Nvrtc::compile(const std::string &, int) const {
  fail("no Nvrtc can be made");
}

#endif

} // namespace ftc::cuda
