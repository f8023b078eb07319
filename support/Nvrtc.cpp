//===- Nvrtc.cpp - Compiles CUDA text, with no GPU needed -----------------===//

#include "support/Nvrtc.h"

#include "CudaToolkit.h"
#include "support/CacheFolder.h"
#include "support/Error.h"
#include "support/Hash.h"
#include "support/Json.h"
#include "support/NvidiaLibrary.h"
#include "support/Text.h"

#if FTC_HAS_CUDA
#include <nvrtc.h>
#endif

namespace fs = std::filesystem;

namespace ftc::cuda {

#if FTC_HAS_CUDA
#define NVRTC(function) library.get<decltype(function)>(#function)

Nvrtc::Nvrtc(std::span<const int> arches, int driverVersion) {
  std::vector<std::string> names{"libnvrtc.so.13", "libnvrtc.so.12"};
  if (std::ranges::min(arches) < 75 || (driverVersion && driverVersion < 13000))
    library = findNvidiaLibrary({names.back()});
  if (!library)
    library = loadNvidiaLibrary("NVRTC", names);
  loadNeighbours(library, "libnvrtc-builtins.so.*");
  headers = findCudaHeaders(library.getPath());

  int count = 0;
  NVRTC(nvrtcGetNumSupportedArchs)(&count);
  std::vector<int> known(count);
  NVRTC(nvrtcGetSupportedArchs)(known.data());
  for (int arch : arches)
    if (std::ranges::find(known, arch) == known.end())
      refuse("NVRTC {}.{} doesn't know sm_{}. {}", getVersion() / 1000,
             getVersion() % 1000 / 10, arch,
             arch < known.front()
                 ? "Install CUDA 12's, and set FTC_CUDA_PATH to its folder"
                 : "Check the number, or install a newer CUDA toolkit");
}

int Nvrtc::getVersion() const {
  int major = 0, minor = 0;
  NVRTC(nvrtcVersion)(&major, &minor);
  return major * 1000 + minor * 10;
}

Nvrtc::Result Nvrtc::run(const std::string &source, const std::string &file,
                         std::vector<std::string> options) const {
  nvrtcProgram program = nullptr;
  if (NVRTC(nvrtcCreateProgram)(&program, source.c_str(), file.c_str(), 0,
                                nullptr, nullptr) != NVRTC_SUCCESS)
    fail("NVRTC could not take the kernels' text");
  std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, NVRTC(nvrtcDestroyProgram));

  options.push_back("--include-path=" + headers);
  std::vector<const char *> words;
  std::ranges::transform(options, std::back_inserter(words),
                         &std::string::c_str);
  nvrtcResult status =
      NVRTC(nvrtcCompileProgram)(program, int(words.size()), words.data());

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
    return {.log = log + NVRTC(nvrtcGetErrorString)(status)};
  return {fetch(NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN)),
          fetch(NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX)), log};
}

/// Whether it includes a header whose contents the cache's key leaves out.
static bool includesOtherHeaders(std::string_view source) {
  while (!source.empty()) {
    std::string line = trimSpace(takeLine(source));
    if (line.starts_with('#') && line.find("include") != std::string::npos &&
        line != "#include <cuda_bf16.h>" && line != "#include <cuda_fp16.h>")
      return true;
  }
  return false;
}

Nvrtc::Result Nvrtc::compileOrRecall(const std::string &source,
                                     const std::string &file, int arch,
                                     bool recordsLines) const {
  // 177 and 550 warn of unused variables.
  std::vector<std::string> options{
      fmt::format("--gpu-architecture=sm_{}", arch),
      "--std=c++17",
      "--fmad=false",
      "-default-device",
      "--diag-suppress=177,550",
      recordsLines ? "-lineinfo" : "--ptxas-options=-v"};
  if (includesOtherHeaders(source))
    return run(source, file, options);

  // NVRTC's version number doesn't tell its updates apart, but its file does.
  std::string key = hashFile(library.getPath()) + hashBytes(source) + file;
  for (const std::string &option : options)
    key += "\n" + option;
  for (const char *name :
       {"cuda_bf16.h", "cuda_bf16.hpp", "cuda_fp16.h", "cuda_fp16.hpp"})
    key += hashFile(fs::path(headers) / name);

  CacheFolder cache("nvrtc");
  if (std::optional<CacheFolder::Entry> entry = cache.find(key)) {
    Json parts = Json::from_msgpack(entry->contents);
    return {parts[0], parts[1], parts[2]};
  }
  Result result = run(source, file, options);
  if (!result.cubin.empty()) {
    std::string packed;
    Json::to_msgpack(Json::array({result.cubin, result.ptx, result.log}),
                     packed);
    cache.store(key, packed);
  }
  return result;
}

Nvrtc::Result Nvrtc::compile(const std::string &source, int arch) const {
  Result result =
      compileOrRecall(source, "kernels.cu", arch, /*recordsLines=*/false);
  if (result.cubin.empty())
    fail("{}\nNVRTC failed for sm_{}. This is a bug in ftc, not in the recipe",
         result.log, arch);
  return result;
}

Nvrtc::Result Nvrtc::compileFile(const std::string &source,
                                 const std::string &file, int arch) const {
  Result result = compileOrRecall(source, file, arch, /*recordsLines=*/true);
  if (result.cubin.empty())
    refuse("NVRTC cannot compile {} for sm_{}:\n{}", file, arch, result.log);
  return result;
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
