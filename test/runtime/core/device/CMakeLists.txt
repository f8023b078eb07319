# Lets the unit tests run a CUDA device on the simulated GPU.

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/conformance.so)
set(shim ${PROJECT_BINARY_DIR}/test/cuda/simt)
add_custom_command(
  OUTPUT ${kernels}
  COMMAND ${CMAKE_CXX_COMPILER} -x c++ ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/conformance.cu
          -x none @${shim}/plain.rsp -o ${kernels}
  DEPENDS Inputs/conformance.cu ${PROJECT_SOURCE_DIR}/passes/emit/cuda/prelude/Base.cuh
          ${shim}/plain.pch ftc_simt_plain ftc-simt)
add_custom_target(ftc_conformance_kernels DEPENDS ${kernels})

add_dependencies(ftc-unit-tests ftc_conformance_kernels ftc_doubles)
target_link_libraries(ftc-unit-tests PRIVATE ftc_cuda)
