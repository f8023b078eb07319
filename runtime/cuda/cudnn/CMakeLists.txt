ftc_library(ftc_cudnn SOURCES Attention.cpp Tables.cpp LINK ftc_cuda_driver)

# A glob, so that the build notices when ./dev installs the front end.
file(GLOB frontend CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/.deps/cudnn-frontend/include/cudnn_frontend.h)
find_path(FTC_CUDNN_INCLUDE cudnn_graph.h HINTS ${FTC_CUDA_INCLUDE}
          ${FTC_CUDA_ROOT}/include /usr/include/x86_64-linux-gnu /usr/include)
if(NOT frontend OR NOT FTC_CUDNN_INCLUDE)
  message(STATUS "cuDNN attention: off, without its headers and front end")
  target_sources(ftc_cudnn PRIVATE Absent.cpp)
  return()
endif()

cmake_path(GET frontend PARENT_PATH frontend)
target_sources(ftc_cudnn PRIVATE Library.cpp frontend/Graph.cpp)
target_include_directories(ftc_cudnn SYSTEM PRIVATE ${frontend})
# Last, since it may be the system's folder, which has another C library.
target_compile_options(ftc_cudnn PUBLIC -idirafter${FTC_CUDNN_INCLUDE})
set_target_properties(ftc_cudnn PROPERTIES FTC_HAS_CUDNN ON)
# It runs only while plans are built, and optimizing it takes far longer.
set_source_files_properties(frontend/Graph.cpp PROPERTIES COMPILE_OPTIONS -O0
                            SKIP_PRECOMPILE_HEADERS ON)
