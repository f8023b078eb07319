# ftc itself links this one, to see whether there is a GPU.
ftc_library(ftc_cuda_driver SOURCES Probe.cpp LINK ftc_runtime)
if(NOT FTC_HAS_CUDA)
  return()
endif()
target_sources(ftc_cuda_driver PRIVATE Driver.cpp)
target_include_directories(ftc_cuda_driver SYSTEM PUBLIC ${FTC_CUDA_INCLUDE})

add_subdirectory(cudnn)

ftc_library(ftc_cuda
  SOURCES Account.cpp Libraries.cpp Bucket.cpp CudaDevice.cpp Gpu.cpp Graphs.cpp Kernels.cpp Launcher.cpp
          EditedKernels.cpp Isolation.cpp
          Mirror.cpp Nccl.cpp Products.cpp Staging.cpp selftest/AttentionTrial.cpp
          selftest/CheckAttention.cpp selftest/CheckConvolutions.cpp
          selftest/CheckProducts.cpp selftest/Checks.cpp selftest/HostAttention.cpp
  LINK ftc_cuda_driver ftc_cudnn)

# Apart, so that tests can link the device without a compiled recipe.
ftc_library(ftc_cuda_main SOURCES Main.cpp LINK ftc_cuda)
