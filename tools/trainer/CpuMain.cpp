//===- CpuMain.cpp - Joins a compiled recipe to the CPU runtime -----------===//

#include "runtime/core/cpu/CpuDevice.h"

#include "runtime/tasks/TaskTypes.h"
#include "runtime/trainer/Trainer.h"

using namespace ftc;

int main(int argc, char **argv) {
  auto create = [](const Plan &plan, const DeviceRequest &request) {
    return createCpuDevice(plan, ftcProgram.kernels, request.countThreads());
  };
  return runTrainer({ftcProgram, {"cpu", create}, getTaskType}, argc, argv);
}
