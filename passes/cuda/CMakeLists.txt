# The parts that use no MLIR.
ftc_library(ftc_cuda_text SOURCES Nvrtc.cpp Twins.cpp LINK ftc_support)
if(FTC_HAS_CUDA)
  target_include_directories(ftc_cuda_text SYSTEM PRIVATE ${FTC_CUDA_INCLUDE})
endif()
