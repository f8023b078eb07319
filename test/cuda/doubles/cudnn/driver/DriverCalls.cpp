//===- DriverCalls.cpp - What the real cuDNN needs of the driver ----------===//
//
// Part of the driver's double. cuDNN and NVRTC fail unless all of these exist,
// but only the first three must succeed, on kernels that never run here.
//
//===----------------------------------------------------------------------===//

// Without cuda.h, which would give some of them other names.
constexpr int success = 0, notSupported = 801;

extern "C" {

int cuLibraryLoadData(void **library) {
  *library = library;
  return success;
}
int cuLibraryGetKernel(void **kernel) {
  *kernel = kernel;
  return success;
}
int cuLibraryUnload() { return success; }

#define UNSUPPORTED(name)                                                      \
  [[gnu::weak]] int name() { return notSupported; }
UNSUPPORTED(cuCtxGetCurrent)
UNSUPPORTED(cuCtxGetLimit)
UNSUPPORTED(cuCtxPopCurrent)
UNSUPPORTED(cuCtxPushCurrent)
UNSUPPORTED(cuGetExportTable)
UNSUPPORTED(cuKernelGetAttribute)
UNSUPPORTED(cuKernelGetFunction)
UNSUPPORTED(cuKernelSetAttribute)
UNSUPPORTED(cuLaunchCooperativeKernel)
UNSUPPORTED(cuLaunchKernelEx)
UNSUPPORTED(cuLibraryLoadFromFile)
UNSUPPORTED(cuLinkAddData)
UNSUPPORTED(cuLinkComplete)
UNSUPPORTED(cuLinkCreate)
UNSUPPORTED(cuLinkDestroy)
UNSUPPORTED(cuOccupancyMaxPotentialClusterSize)
UNSUPPORTED(cuStreamGetCtx)

} // extern "C"
