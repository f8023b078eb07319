# Finds a CUDA toolkit. Only its headers are needed to build: its libraries are
# loaded at run time. Sets FTC_HAS_CUDA, FTC_CUDA_ROOT and FTC_CUDA_INCLUDE.

set(FTC_CUDA AUTO CACHE STRING
    "Build the CUDA back end: AUTO, ON, OFF, or a toolkit's folder")

set(FTC_HAS_CUDA 0)
set(FTC_CUDA_ROOT "")
set(FTC_CUDA_INCLUDE "")

if(IS_ABSOLUTE "${FTC_CUDA}")
  set(toolkits ${FTC_CUDA})
elseif(FTC_CUDA)
  # ./dev installs the first only where the others won't do.
  set(toolkits ${PROJECT_SOURCE_DIR}/.deps/cuda $ENV{CUDA_HOME} /usr/local/cuda)
endif()

foreach(toolkit IN LISTS toolkits)
  foreach(folder ${toolkit}/targets/x86_64-linux/include ${toolkit}/include)
    if(FTC_HAS_CUDA OR NOT (EXISTS ${folder}/cuda.h AND EXISTS ${folder}/cublasLt.h
                            AND EXISTS ${folder}/nvrtc.h
                            AND EXISTS ${folder}/nvtx3/nvToolsExt.h))
      continue()
    endif()
    file(STRINGS ${folder}/cuda.h version REGEX "^#define CUDA_VERSION 1[2-9]")
    if(version)
      set(FTC_HAS_CUDA 1)
      set(FTC_CUDA_ROOT ${toolkit})
      file(REAL_PATH ${folder} FTC_CUDA_INCLUDE)
    endif()
  endforeach()
endforeach()

if(FTC_HAS_CUDA)
  message(STATUS "CUDA back end: on, with ${FTC_CUDA_ROOT}")
elseif(FTC_CUDA AND NOT FTC_CUDA STREQUAL AUTO)
  message(FATAL_ERROR "No CUDA toolkit of version 12 or newer is in: ${toolkits}")
else()
  message(STATUS "CUDA back end: off")
endif()

# A header, so that only the files that ask are rebuilt when the answer changes.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CudaToolkit.h CONTENT [[
#define FTC_HAS_CUDA @FTC_HAS_CUDA@
#define FTC_CUDA_ROOT "@FTC_CUDA_ROOT@"
#define FTC_CUDA_INCLUDE "@FTC_CUDA_INCLUDE@"
]] @ONLY)
