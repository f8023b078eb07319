//===- CudaMain.cpp - Joins a compiled recipe to the CUDA runtime ---------===//

#include "runtime/core/cuda/CudaDevice.h"
#include "runtime/core/cuda/Isolation.h"
#include "runtime/core/distributed/Ranks.h"
#include "runtime/tasks/TaskTypes.h"
#include "runtime/trainer/Trainer.h"
#include "runtime/trainer/selftest/cuda/Checks.h"
#include "support/Console.h"

using namespace ftc;

/// Ranks that see the same GPUs take them in order. A scheduler may show each
/// rank, or each group of them, others.
static int chooseGpu(int first) {
  const cuda::Driver &driver = cuda::Driver::get();
  CUdevice device = 0;
  CUuuid id{};
  driver.cuDeviceGet(&device, 0);
  driver.cuDeviceGetUuid(&id, device);
  const Ranks &ranks = Ranks::get();
  std::vector<Json> ids =
      ranks.gather(std::vector<int>(std::begin(id.bytes), std::end(id.bytes)));
  return first + int(std::count(ids.begin(), ids.begin() + ranks.index,
                                ids[ranks.index]));
}

int main(int argc, char **argv) {
  auto create = [](const Plan &plan, DeviceRequest request) {
    request.ordinal = chooseGpu(request.ordinal);
    if (request.threads && plan.hostArenaBytes == 0)
      say("note: --threads has no effect, since a GPU computes");
    auto device =
        std::make_unique<cuda::CudaDevice>(plan, ftcProgram.images, request);
    device->usesGraphs &= !cuda::isolatesTensors();
    cuda::vetKernels(*device);
    return device;
  };
  return runTrainer(
      {ftcProgram, {"cuda", create}, getTaskType, cuda::checkCudaDevice}, argc,
      argv);
}
