//===- Library.cpp - cuDNN, loaded at run time ----------------------------===//

#include "runtime/cuda/cudnn/Library.h"

#include "runtime/cuda/cudnn/frontend/Graph.h"
#include "support/Error.h"
#include "support/NvidiaLibrary.h"

#include <cudnn.h>

using namespace ftc;
using namespace ftc::cuda;

/// Before it, a packed backward pass is missing on Ampere, and on Hopper reads
/// workspace that it has not written.
constexpr size_t oldestVersion = 91801;

static std::string formatVersion(size_t version) {
  return std::format("{}.{}.{}", version / 10000, version / 100 % 100,
                     version % 100);
}

const SharedLibrary &cudnn::getLibrary() {
  static const SharedLibrary library = findNvidiaLibrary({"libcudnn.so.9"});
  return library;
}

cudnn::Handle cudnn::createHandle(CUstream stream) {
  const SharedLibrary &library = getLibrary();
  if (!library && library.getProblem().empty())
    fail("libcudnn.so.9 was not found");
  if (!library)
    fail("cannot load cuDNN: {}", library.getProblem());
#define FTC_CUDNN(name) library.get<decltype(name)>(#name)

  size_t version = FTC_CUDNN(cudnnGetVersion)();
  if (version < oldestVersion)
    fail("cuDNN {} is older than {}", formatVersion(version),
         formatVersion(oldestVersion));

  // cuDNN compiles its attention kernels, and asks for NVRTC by name alone.
  std::string compiler =
      std::format("libnvrtc.so.{}", FTC_CUDNN(cudnnGetCudartVersion)() / 1000);
  if (SharedLibrary nvrtc = findNvidiaLibrary({compiler}))
    loadNeighbours(nvrtc, "libnvrtc-builtins.so.*");

  auto require = [&](cudnnStatus_t status) {
    if (status != CUDNN_STATUS_SUCCESS)
      fail("cuDNN did not start: {}", FTC_CUDNN(cudnnGetErrorString)(status));
  };
  cudnnHandle_t created = nullptr;
  require(FTC_CUDNN(cudnnCreate)(&created));
  Handle handle(created, FTC_CUDNN(cudnnDestroy));
  require(FTC_CUDNN(cudnnSetStream)(created, stream));
#undef FTC_CUDNN

  Graph::useLibrary(library.getHandle());
  return handle;
}
