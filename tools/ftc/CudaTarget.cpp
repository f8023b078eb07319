//===- CudaTarget.cpp - Compiling for NVIDIA GPUs -------------------------===//

#include "passes/emit/cpu/Object.h"
#include "passes/emit/cuda/Source.h"
#include "runtime/core/cuda/Probe.h"
#include "runtime/core/plan/Encoding.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Nvrtc.h"
#include "tools/ftc/CodeTarget.h"
#include "tools/ftc/Installation.h"

#include "support/StrayBytes.h"
#include "llvm/ADT/StringExtras.h"

#include <future>
#include <set>

namespace ftc {

/// In rising order, with 86 for sm_86.
static std::vector<int> chooseArches(const std::string &given,
                                     const std::optional<cuda::GpuInfo> &gpu) {
  constexpr int oldest = 70;
  if (given.empty() && !gpu) {
    say("note: there is no GPU here, so this is for sm_80 and sm_90, and for "
        "newer ones through PTX; --arch names others");
    return {80, 90};
  }
  if (given.empty() || given == "native") {
    if (!gpu)
      refuse(
          "--arch native: there is no GPU here. Name one, as in --arch sm_90");
    if (gpu->arch < oldest)
      refuse("the {} is sm_{}, and ftc needs sm_{} or newer; use --target cpu",
             gpu->name, gpu->arch, oldest);
    return {gpu->arch};
  }
  std::set<int> arches;
  for (llvm::StringRef name : llvm::split(given, ',')) {
    llvm::StringRef digits = name.trim();
    int arch = 0;
    if (!digits.consume_front("sm_") || digits.getAsInteger(10, arch) ||
        arch < oldest)
      refuse("--arch {}: '{}' is not a GPU that ftc knows. Give native, or a "
             "list from sm_{} up, such as sm_80,sm_90",
             given, name.str(), oldest);
    arches.insert(arch);
  }
  return {arches.begin(), arches.end()};
}

namespace {
class CudaTarget final : public CodeTarget {
public:
  explicit CudaTarget(const CompileOptions &options)
      : gpu(cuda::probeGpu(options.gpu)),
        arches(chooseArches(options.arch, gpu)) {
    if (!options.onlyPlans)
      nvrtc =
          std::make_unique<cuda::Nvrtc>(arches, gpu ? gpu->driverVersion : 0);
  }

  PipelineOptions getDefaults() const override {
    return {.target = "cuda",
            .tokens = 16384,
            .precision = arches.front() >= 80 ? "bf16" : "f16"};
  }
  Json identify() const override { return {arches, nvrtc->getVersion()}; }

  std::optional<int64_t> getDeviceBytes() const override {
    return gpu ? std::optional<int64_t>(gpu->memoryBytes) : std::nullopt;
  }
  int64_t getWorkspaceBytes(mlir::ModuleOp module) const override {
    return cuda::getWorkspaceBytes(module);
  }
  int64_t getContextBytes() const override { return 1 << 30; }

  std::string buildObject(mlir::ModuleOp module, const Json &recipe, Plan plan,
                          const Dump &dump) const override;

private:
  std::optional<cuda::GpuInfo> gpu;
  std::vector<int> arches;
  std::unique_ptr<cuda::Nvrtc> nvrtc;
};
} // namespace

std::string CudaTarget::buildObject(mlir::ModuleOp module, const Json &recipe,
                                    Plan plan, const Dump &dump) const {
  std::string source =
      cuda::writeSource(module, Installation::get().cudaPrelude, plan);
  if (dump)
    dump("kernels.cu", source);
  source = cuda::blankCommentLines(source);
  std::vector<std::future<cuda::Nvrtc::Result>> jobs;
  jobs.reserve(arches.size());
  for (int arch : arches)
    jobs.push_back(std::async(std::launch::async, [&, arch] {
      return nvrtc->compile(source, arch);
    }));

  cpu::ObjectContents contents{.recipeDocument = escapeBytes(recipe).dump()};
  auto addImage = [&](ImageInfo image, std::string bytes) {
    plan.images.push_back(image);
    contents.images.push_back(std::move(bytes));
  };
  for (auto [arch, job] : llvm::zip(arches, jobs)) {
    cuda::Nvrtc::Result result = job.get();
    if (dump)
      dump(fmt::format("registers-sm_{}.txt", arch), result.log);
    addImage({.arch = arch}, std::move(result.cubin));
    // A driver compiles this for a GPU that is newer than them all.
    if (arch == arches.back())
      addImage({.isPtx = true, .arch = arch}, std::move(result.ptx));
  }
  // An offloaded update is bound by memory, so AVX2 is all that it needs.
  bool offloads = module.lookupSymbol(cpu::moduleName);
  cpu::Target host(offloads ? "x86-64-v3" : "x86-64");
  if (offloads) {
    contents.kernels = module;
    plan.cpuFeatures = host.getFeatures();
  }
  plan.cudaVersion = nvrtc->getVersion();
  contents.planDocument = encode(plan);
  return cpu::buildObject(host, contents);
}

std::unique_ptr<CodeTarget> createCudaTarget(const CompileOptions &options) {
  return std::make_unique<CudaTarget>(options);
}

} // namespace ftc
