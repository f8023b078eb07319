//===- Driver.h - The CUDA driver, loaded at run time ---------------------===//

#ifndef FTC_RUNTIME_CORE_CUDA_DRIVER_H
#define FTC_RUNTIME_CORE_CUDA_DRIVER_H

#include "support/SharedLibrary.h"

#include <cuda.h>

namespace ftc::cuda {

/// Fails, in the driver's words, unless `result` is a success.
void check(CUresult result, std::string_view what);

template <typename Signature>
struct DriverCall;

/// A call checks its result. `unchecked` returns it instead.
template <typename... Args>
struct DriverCall<CUresult(Args...)> {
  DriverCall(const SharedLibrary &library, const char *name)
      : name(name), unchecked(library.get<CUresult(Args...)>(name)) {}

  void operator()(Args... args) const { check(unchecked(args...), name); }

  const char *name;
  CUresult (*unchecked)(Args...);
};

/// The functions in use, all of which a CUDA 12.0 driver has.
struct Driver {
  /// Refuses a machine whose driver is missing, too old, or finds no GPU.
  static const Driver &get();

  SharedLibrary library;
  /// The newest CUDA that it runs: 13000 for 13.0.
  int version;

// cuda.h renames cuMemAlloc to cuMemAlloc_v2, and so on, before this quotes it.
#define FTC_QUOTE(symbol) #symbol
#define FTC_DRIVER_CALL(name)                                                  \
  DriverCall<decltype(::name)> name { library, FTC_QUOTE(name) }
  FTC_DRIVER_CALL(cuDeviceGetCount);
  FTC_DRIVER_CALL(cuDeviceGet);
  FTC_DRIVER_CALL(cuDeviceGetName);
  FTC_DRIVER_CALL(cuDeviceGetUuid);
  FTC_DRIVER_CALL(cuDeviceGetAttribute);
  FTC_DRIVER_CALL(cuDeviceTotalMem);
  FTC_DRIVER_CALL(cuDevicePrimaryCtxRetain);
  FTC_DRIVER_CALL(cuDevicePrimaryCtxRelease);
  FTC_DRIVER_CALL(cuCtxSetCurrent);
  FTC_DRIVER_CALL(cuModuleLoadData);
  FTC_DRIVER_CALL(cuModuleUnload);
  FTC_DRIVER_CALL(cuModuleGetFunction);
  FTC_DRIVER_CALL(cuFuncSetAttribute);
  FTC_DRIVER_CALL(cuLaunchKernel);
  FTC_DRIVER_CALL(cuMemGetInfo);
  FTC_DRIVER_CALL(cuMemAlloc);
  FTC_DRIVER_CALL(cuMemFree);
  FTC_DRIVER_CALL(cuMemHostAlloc);
  FTC_DRIVER_CALL(cuMemFreeHost);
  FTC_DRIVER_CALL(cuMemcpyHtoDAsync);
  FTC_DRIVER_CALL(cuMemcpyDtoHAsync);
  FTC_DRIVER_CALL(cuMemcpyDtoDAsync);
  FTC_DRIVER_CALL(cuMemsetD8Async);
  FTC_DRIVER_CALL(cuStreamCreate);
  FTC_DRIVER_CALL(cuStreamDestroy);
  FTC_DRIVER_CALL(cuStreamSynchronize);
  FTC_DRIVER_CALL(cuStreamWaitEvent);
  FTC_DRIVER_CALL(cuStreamBeginCapture);
  FTC_DRIVER_CALL(cuStreamEndCapture);
  FTC_DRIVER_CALL(cuGraphInstantiate);
  FTC_DRIVER_CALL(cuGraphLaunch);
  FTC_DRIVER_CALL(cuGraphDestroy);
  FTC_DRIVER_CALL(cuGraphExecDestroy);
  FTC_DRIVER_CALL(cuEventCreate);
  FTC_DRIVER_CALL(cuEventDestroy);
  FTC_DRIVER_CALL(cuEventRecord);
  FTC_DRIVER_CALL(cuEventSynchronize);
#undef FTC_DRIVER_CALL
#undef FTC_QUOTE

  /// By its first name, since the `_v2` of newer headers came with CUDA 12.8.
  DriverCall<decltype(::cuEventElapsedTime)> cuEventElapsedTime{
      library, "cuEventElapsedTime"};
};

/// `13.0` for 13000.
std::string formatCudaVersion(int version);

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CORE_CUDA_DRIVER_H
