//===- Driver.h - What the files of the driver's double share -------------===//

#ifndef FTC_TEST_CUDA_DOUBLES_DRIVER_H
#define FTC_TEST_CUDA_DOUBLES_DRIVER_H

#include "test/cuda/doubles/Gpu.h"

#include <mutex>

namespace doubles {

/// Held through each call that needs a context, which it checks for.
class Call {
public:
  explicit Call(const char *name = __builtin_FUNCTION());

  const char *const name;

private:
  std::unique_lock<std::recursive_mutex> lock;
};

int getDriverVersion();
size_t getTotalMemory();

/// Under FTC_SIM_SKIP=1 memory starts as zeros, and nothing is computed from
/// the first capture on. A trainer has checked its kernels by then.
bool skipsArithmetic();

/// From `address` to the end of its allocation.
size_t countBytesLeft(CUdeviceptr address, const char *what);

/// A planted fault: every call succeeds, but nothing is computed. Memory starts
/// as zeros, since a trainer would notice NaN by itself.
bool isDriverIdle();

bool isCapturing(CUstream stream);

/// Finishes the work of `stream`, for a call that blocks.
void waitFor(CUstream stream, const char *caller);

} // namespace doubles

#endif // FTC_TEST_CUDA_DOUBLES_DRIVER_H
