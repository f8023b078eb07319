//===- Gpu.h - What the doubles of libraries get from the driver's --------===//
//
// A double returns an error code for what a correct program can meet, such as
// a full device. For a mistake it calls `fault`, which ends the process.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_TEST_CUDA_DOUBLES_GPU_H
#define FTC_TEST_CUDA_DOUBLES_GPU_H

#include "test/cuda/simt/Kernel.h"

#include <cuda.h>
#include <functional>
#include <string>
#include <string_view>

namespace doubles {

using simt::fault;

/// The value of the environment variable `FTC_SIM_name`.
std::string readSwitch(const char *name, const char *fallback = "");

/// Of every device: 80 for sm_80.
int getArch();

/// Appends a line to the file that FTC_SIM_LOG names.
void record(std::string_view event, std::string_view detail = "");

/// Faults unless the calling thread has a current context.
void requireContext(const char *caller);

/// For a call that blocks or allocates. Faults during a capture, records a
/// `sync`, and finishes the work of all streams.
void synchronize(const char *caller);

using Work = std::function<void()>;

/// `work` runs when something waits for it, or at each replay if the stream is
/// capturing. So it must own copies of its arguments, and call `reach` itself.
/// `kind` is recorded, after `captured` in that case.
void enqueue(CUstream stream, std::string_view kind, Work work);

/// Runs what `stream` holds, as a GPU would have by now. It is no `sync`.
void catchUp(CUstream stream);

/// Where the host finds device memory, whose own addresses can't be read.
/// Faults unless all the bytes lie in one allocation.
char *reach(CUdeviceptr address, size_t bytes, const char *what);

inline char *reach(const void *address, size_t bytes, const char *what) {
  return reach(reinterpret_cast<CUdeviceptr>(address), bytes, what);
}

} // namespace doubles

#endif // FTC_TEST_CUDA_DOUBLES_GPU_H
