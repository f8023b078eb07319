//===- EditedKernels.cpp - Kernels that a trainer compiles itself ---------===//

#include "runtime/core/cuda/EditedKernels.h"

#include "runtime/core/cuda/Driver.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Hash.h"
#include "support/Nvrtc.h"
#include "support/Text.h"

#include <regex>

using namespace ftc;
using namespace ftc::cuda;

EditedKernels::EditedKernels(const std::filesystem::path &path,
                             const Plan &plan)
    : file(std::filesystem::absolute(path).lexically_normal()) {
  try {
    text = readText(file);
  } catch (const InputError &error) {
    refuse("FTC_KERNELS: {}", error.what());
  }
  // Offsets and sizes are compiled in, so another plan's would corrupt memory.
  const std::string mark = "// ftc kernels ";
  if (text.find(mark + plan.sourceHash) == std::string::npos)
    refuse("FTC_KERNELS: {} {}; start from the 9-kernels.cu that --dump-ir "
           "wrote when this trainer was compiled",
           file,
           text.find(mark) == std::string::npos
               ? "lacks the line `" + mark + "...`"
               : "belongs to another trainer");
}

std::string EditedKernels::compile(const GpuInfo &gpu) const {
  Nvrtc nvrtc(std::array{gpu.arch}, gpu.driverVersion);
  if (nvrtc.getVersion() / 1000 > gpu.driverVersion / 1000)
    refuse("FTC_KERNELS: the NVIDIA driver runs CUDA {}, and can't load what "
           "NVRTC {} makes; install the NVRTC of CUDA {}",
           formatCudaVersion(gpu.driverVersion),
           formatCudaVersion(nvrtc.getVersion()), gpu.driverVersion / 1000);
  return nvrtc.compileFile(text, file, gpu.arch).cubin;
}

namespace {
/// The last comment before a kernel that speaks of blocks.
struct LaunchComment {
  std::string text;
  /// The kernel's own, if there is no such comment.
  size_t line;
};
} // namespace

/// By the kernels' symbols.
static std::map<std::string, LaunchComment>
findLaunchComments(std::string_view text) {
  const std::regex heading(
      R"(__global__\s+void\s+(?:__\w+__\s*\([^()]*\)\s*)*(\w+)\s*\()");
  std::map<std::string, LaunchComment> comments;
  std::optional<LaunchComment> last;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view rest = text;
    std::string line = trimSpace(takeLine(text));
    if (line.starts_with("//")) {
      if (line.find("blocks of") != std::string::npos)
        last = {line, number};
      continue;
    }
    std::match_results<std::string_view::const_iterator> match;
    if (line.find("__global__") != std::string::npos &&
        std::regex_search(rest.begin(), rest.end(), match, heading))
      comments[match[1]] =
          std::exchange(last, {}).value_or(LaunchComment{"", number});
  }
  return comments;
}

void EditedKernels::readLaunches(std::vector<KernelInfo> &kernels) const {
  constexpr unsigned mostThreads = 1024;
  const std::regex launch(R"([ /]([1-9]\d{0,8}) blocks of ([1-9]\d{0,3}) )"
                          R"(threads(?:, (\d{1,9}) bytes of shared memory)?$)");
  std::map<std::string, LaunchComment> comments = findLaunchComments(text);
  for (KernelInfo &kernel : kernels) {
    auto found = comments.find(kernel.symbol);
    if (found == comments.end())
      refuse("FTC_KERNELS: {} has no kernel {}, which this trainer launches",
             file, kernel.symbol);
    std::smatch match;
    if (!std::regex_search(found->second.text, match, launch) ||
        std::stoul(match[2]) > mostThreads)
      refuse("{}:{}: the comment above {} must end with its launch, such as "
             "`{} blocks of {} threads, {} bytes of shared memory`, with at "
             "most {} threads",
             file, found->second.line, kernel.symbol, kernel.blocks,
             kernel.threads, kernel.sharedBytes, mostThreads);
    kernel.blocks = std::stoul(match[1]);
    kernel.threads = std::stoul(match[2]);
    kernel.sharedBytes = match[3].matched ? std::stoul(match[3]) : 0;
  }
}

std::string EditedKernels::describe() const {
  return fmt::format("{}, version {:.8}", file, hashBytes(text));
}
