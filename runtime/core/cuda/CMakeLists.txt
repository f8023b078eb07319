# ftc itself links this one, to see whether there is a GPU.
ftc_library(ftc_cuda_driver SOURCES Probe.cpp LINK ftc_core)
if(NOT FTC_HAS_CUDA)
  return()
endif()
target_sources(ftc_cuda_driver PRIVATE Driver.cpp)
target_include_directories(ftc_cuda_driver SYSTEM PUBLIC ${FTC_CUDA_INCLUDE})

add_subdirectory(cudnn)

ftc_library(ftc_cuda FOLDERS . EXCEPT "^(cudnn/|Driver|Probe)" LINK ftc_cuda_driver ftc_cudnn)
