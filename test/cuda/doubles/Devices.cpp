//===- Devices.cpp - The made-up devices, and their contexts --------------===//

#include "test/cuda/doubles/Driver.h"
#include "test/cuda/simt/Launch.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>

using namespace doubles;

struct CUctx_st {
  std::atomic<int> references;
};

constexpr int maxDevices = 16;
static CUctx_st primaryContexts[maxDevices];
static thread_local CUcontext currentContext;
static std::atomic<bool> isInitialized;

std::string doubles::readSwitch(const char *name, const char *fallback) {
  const char *value = std::getenv((std::string("FTC_SIM_") + name).c_str());
  return value ? value : fallback;
}

int doubles::getArch() { return std::stoi(readSwitch("ARCH", "80")); }

int doubles::getDriverVersion() {
  return std::stoi(readSwitch("DRIVER", "13000"));
}

size_t doubles::getTotalMemory() {
  return std::stoull(readSwitch("MEMORY_MIB", "81920")) << 20;
}

static int countDevices() {
  return std::min(std::stoi(readSwitch("DEVICES", "1")), maxDevices);
}

void doubles::record(std::string_view event, std::string_view detail) {
  static FILE *log = std::fopen(readSwitch("LOG").c_str(), "a");
  if (!log)
    return;
  std::string line(event);
  if (!detail.empty())
    line.append(" ").append(detail);
  std::fprintf(log, "%s\n", line.c_str());
  std::fflush(log);
}

void doubles::requireContext(const char *caller) {
  if (!currentContext || currentContext->references <= 0)
    fault("%s on a thread with no current context", caller);
}

static std::recursive_mutex driverMutex;

Call::Call(const char *name) : name(name), lock(driverMutex) {
  requireContext(name);
}

static CUresult checkDevice(CUdevice device) {
  if (!isInitialized)
    return CUDA_ERROR_NOT_INITIALIZED;
  return device >= 0 && device < countDevices() ? CUDA_SUCCESS
                                                : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuInit(unsigned flags) {
  if (flags)
    return CUDA_ERROR_INVALID_VALUE;
  isInitialized = countDevices() > 0;
  return isInitialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
  *version = getDriverVersion();
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
#define NAME(code)                                                             \
  case code:                                                                   \
    *name = #code;                                                             \
    return CUDA_SUCCESS
  switch (error) {
    NAME(CUDA_SUCCESS);
    NAME(CUDA_ERROR_INVALID_DEVICE);
    NAME(CUDA_ERROR_INVALID_VALUE);
    NAME(CUDA_ERROR_NOT_FOUND);
    NAME(CUDA_ERROR_NOT_INITIALIZED);
    NAME(CUDA_ERROR_NOT_READY);
    NAME(CUDA_ERROR_NO_BINARY_FOR_GPU);
    NAME(CUDA_ERROR_NO_DEVICE);
    NAME(CUDA_ERROR_OUT_OF_MEMORY);
    NAME(CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  default:
    *name = nullptr;
    return CUDA_ERROR_INVALID_VALUE;
  }
#undef NAME
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = "an error of the simulated GPU";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  *count = countDevices();
  return checkDevice(0);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = ordinal;
  return checkDevice(ordinal);
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  std::snprintf(name, length, "Simulated GPU %d", device);
  return checkDevice(device);
}

CUresult cuDeviceGetUuid(CUuuid *id, CUdevice device) {
  *id = {};
  id->bytes[0] = char(std::stoi(readSwitch("FIRST_DEVICE", "0")) + device);
  return checkDevice(device);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  *bytes = getTotalMemory();
  return checkDevice(device);
}

static int getAttribute(CUdevice_attribute attribute) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return getArch() / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return getArch() % 10;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return int(simt::getSharedLimit(getArch()));
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return 108;
  default:
    fault("the double lacks the device attribute %d", attribute);
  }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  *value = getAttribute(attribute);
  return checkDevice(device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  if (CUresult error = checkDevice(device))
    return error;
  record("context", std::to_string(device));
  *context = &primaryContexts[device];
  ++(*context)->references;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  if (CUresult error = checkDevice(device))
    return error;
  if (--primaryContexts[device].references < 0)
    fault("a primary context is released more often than retained");
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  currentContext = context;
  return checkDevice(0);
}
