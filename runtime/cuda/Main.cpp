//===- Main.cpp - Joins a compiled recipe to the CUDA runtime -------------===//

#include "runtime/cuda/CudaDevice.h"
#include "runtime/cuda/selftest/Checks.h"
#include "runtime/logging/Console.h"
#include "runtime/trainer/Trainer.h"

using namespace ftc;

int main(int argc, char **argv) {
  auto create = [](const Plan &plan, const DeviceRequest &request) {
    if (request.threads)
      say("note: --threads has no effect, since a GPU computes");
    auto device =
        std::make_unique<cuda::CudaDevice>(plan, ftcProgram.images, request);
    cuda::vetCudnn(*device);
    return device;
  };
  return runTrainer(ftcProgram, {"cuda", create, cuda::checkCudaDevice}, argc,
                    argv);
}
