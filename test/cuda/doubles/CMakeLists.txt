# Stand-ins for NVIDIA's libraries, under their names, in one folder.

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
include_directories(SYSTEM ${FTC_CUDA_INCLUDE})
add_custom_target(ftc_doubles)
add_dependencies(ftc_doubles ftc_simt)

# ftc_double(NAME VERSION SOURCES...) builds libNAME.so.VERSION.
function(ftc_double name version)
  add_library(ftc_${name}_double SHARED ${ARGN})
  set_target_properties(ftc_${name}_double PROPERTIES OUTPUT_NAME ${name}
                                                      SOVERSION ${version})
  target_link_libraries(ftc_${name}_double PUBLIC ftc-simt)
  if(NOT name STREQUAL cuda)
    target_link_libraries(ftc_${name}_double PUBLIC ftc_cuda_double)
  endif()
  add_dependencies(ftc_doubles ftc_${name}_double)
endfunction()

ftc_double(cuda 1 Devices.cpp Memory.cpp Modules.cpp Streams.cpp)
ftc_double(cublasLt 13 CublasLt.cpp Matrix.cpp)
set_source_files_properties(Matrix.cpp PROPERTIES COMPILE_OPTIONS -O2)

if(EXISTS ${FTC_CUDA_INCLUDE}/nccl.h)
  ftc_double(nccl 2 Nccl.cpp)
endif()

add_executable(ftc-misuse MisuseMain.cpp)
target_link_libraries(ftc-misuse PRIVATE ftc_cublasLt_double pthread)

add_subdirectory(cudnn)
