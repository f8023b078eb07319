//===- MisuseMain.cpp - Small programs, right and wrong, for the doubles --===//
//
// `ftc-misuse NAME` runs one. Each prints the floats that it ends with.
//
//===----------------------------------------------------------------------===//

#include <algorithm>
#include <cstdio>
#include <cublasLt.h>
#include <cuda.h>
#include <string_view>
#include <thread>

namespace {

constexpr size_t floats = 256, bytes = floats * sizeof(float);

struct Machine {
  Machine() {
    CUcontext context;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    cuMemAlloc(&device, bytes);
    cuMemHostAlloc(reinterpret_cast<void **>(&pinned), bytes, 0);
    for (size_t i = 0; i < floats; ++i)
      pinned[i] = float(i);
  }

  void upload() { cuMemcpyHtoDAsync(device, pinned, bytes, stream); }
  void download() { cuMemcpyDtoHAsync(pinned, device, bytes, stream); }
  void wait() { cuStreamSynchronize(stream); }
  void capture() {
    cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  }
  void *at(size_t i) { return reinterpret_cast<float *>(device) + i; }

  CUstream stream;
  CUdeviceptr device;
  float *pinned;
};

/// Writes the 2 x 2 product of the floats from 64 and from 128, at 0.
void multiply(Machine &machine, std::string_view flaw) {
  cudaDataType type = flaw == "split-sums" ? CUDA_R_16F : CUDA_R_32F;
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t a, b, c;
  cublasLtMatmulPreference_t preference;
  cublasLtCreate(&handle);
  cublasLtMatmulDescCreate(&operation,
                           flaw == "tf32" ? CUBLAS_COMPUTE_32F_FAST_TF32
                                          : CUBLAS_COMPUTE_32F,
                           CUDA_R_32F);
  cublasLtMatrixLayoutCreate(&a, type, 2, 3, flaw == "leading" ? 1 : 4);
  cublasLtMatrixLayoutCreate(&b, type, 3, 2, 3);
  cublasLtMatrixLayoutCreate(&c, type, 2, 2, 2);
  cublasOperation_t onA = flaw == "shape" ? CUBLAS_OP_T : CUBLAS_OP_N;
  cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &onA,
                                 sizeof onA);
  cublasLtMatmulPreferenceCreate(&preference);
  uint64_t workspace = flaw == "workspace" ? 1024 : 0;
  cublasLtMatmulPreferenceSetAttribute(preference,
                                       CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                       &workspace, sizeof workspace);

  cublasLtMatmulHeuristicResult_t result;
  int count;
  cublasLtMatmulAlgoGetHeuristic(handle, operation, a, b, c, c, preference, 1,
                                 &result, &count);
  float alpha = 1, beta = 2;
  void *left = flaw == "host-matrix" ? machine.pinned : machine.at(64);
  cublasLtMatmul(handle, operation, &alpha, left, a,
                 machine.at(flaw == "alignment" ? 132 : 128), b, &beta,
                 machine.at(0), c, machine.at(0), c, &result.algo, nullptr, 0,
                 machine.stream);
}

/// Each of two replays moves the floats down by four places.
void replay(Machine &machine) {
  machine.capture();
  for (size_t to : {0, 16})
    cuMemcpyDtoDAsync(machine.device + to, machine.device + to + 16, 16,
                      machine.stream);
  CUgraph graph;
  CUgraphExec executable;
  cuStreamEndCapture(machine.stream, &graph);
  cuGraphInstantiate(&executable, graph, 0);
  cuGraphDestroy(graph);
  cuGraphLaunch(executable, machine.stream);
  cuGraphLaunch(executable, machine.stream);
}

} // namespace

int main(int argc, char **argv) {
  std::string_view name = argv[argc - 1];
  Machine machine;
  if (name != "fresh-memory")
    machine.upload();
  if (name == "early-reuse")
    machine.pinned[0] = 7;
  machine.wait();

  if (name == "replay")
    replay(machine);
  if (name.starts_with("product"))
    multiply(machine, name.substr(name.find(':') + 1));
  if (name == "host-read")
    machine.pinned[0] = *static_cast<volatile float *>(machine.at(0));
  if (name == "overrun")
    cuMemsetD8Async(machine.device + 1, 0, bytes, machine.stream);
  if (name == "other-thread")
    std::thread([&] { machine.upload(); }).join();
  if (name == "default-stream")
    machine.stream = nullptr;
  if (name == "default-stream" || name.ends_with("in-capture"))
    machine.capture();
  if (name == "wait-in-capture")
    machine.wait();
  if (float pageable; name == "pageable-in-capture")
    cuMemcpyDtoHAsync(&pageable, machine.device, 4, machine.stream);

  machine.download();
  if (name != "early-read")
    machine.wait();
  std::for_each_n(machine.pinned, 4, [](float x) { std::printf("%g ", x); });
}
