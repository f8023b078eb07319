# In a folder of its own, so that a test chooses whether a trainer finds cuDNN.

get_target_property(headers ftc_cudnn FTC_CUDNN_HEADERS)
find_library(FTC_REAL_CUDNN NAMES libcudnn_graph.so.9
             HINTS ${FTC_CUDA_ROOT}/lib64 ${FTC_CUDA_ROOT}/lib)
if(NOT headers OR NOT FTC_REAL_CUDNN)
  return()
endif()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
ftc_double(cudnn 9 Convolution.cpp Cudnn.cpp Devices.cpp Interpreter.cpp Operations.cpp
           ${PROJECT_SOURCE_DIR}/support/DType.cpp)
target_compile_definitions(ftc_cudnn_double PRIVATE FTC_REAL_CUDNN="${FTC_REAL_CUDNN}")
target_include_directories(ftc_cudnn_double SYSTEM PRIVATE ${headers})
target_sources(ftc_cuda_double PRIVATE driver/DriverCalls.cpp)

foreach(name cudnn cudnn_graph)
  add_library(ftc_old_${name} SHARED old/Old.cpp)
  set_target_properties(ftc_old_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 9
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/old)
  add_dependencies(ftc_doubles ftc_old_${name})
endforeach()

add_executable(ftc-cudnn-plans PlansMain.cpp)
target_link_libraries(ftc-cudnn-plans PRIVATE ftc_cudnn)
add_dependencies(ftc_doubles ftc-cudnn-plans)
