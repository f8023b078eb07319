//===- Main.cpp - Joins a compiled recipe to the CUDA runtime -------------===//

#include "runtime/cuda/CudaDevice.h"
#include "runtime/cuda/selftest/Checks.h"
#include "runtime/distributed/Ranks.h"
#include "runtime/logging/Console.h"
#include "runtime/trainer/Trainer.h"

using namespace ftc;

/// A machine's ranks take its GPUs in order, unless a scheduler has given each
/// one of its own.
static int chooseGpu(int first) {
  int count = 0;
  cuda::Driver::get().cuDeviceGetCount(&count);
  bool isAssigned = count == 1 && std::getenv("SLURM_STEP_GPUS");
  return first + (isAssigned ? 0 : Ranks::get().localIndex);
}

int main(int argc, char **argv) {
  auto create = [](const Plan &plan, DeviceRequest request) {
    request.ordinal = chooseGpu(request.ordinal);
    if (request.threads && plan.hostArenaBytes == 0)
      say("note: --threads has no effect, since a GPU computes");
    auto device =
        std::make_unique<cuda::CudaDevice>(plan, ftcProgram.images, request);
    cuda::vetCudnn(*device);
    return device;
  };
  return runTrainer(ftcProgram, {"cuda", create, cuda::checkCudaDevice}, argc,
                    argv);
}
