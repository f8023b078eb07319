add_executable(ftc-opt ftc-opt/ftc-opt.cpp ftc/Installation.cpp)
target_link_libraries(ftc-opt PRIVATE ftc_frontend ftc_passes)

ftc_library(ftc_driver MLIR FOLDERS ftc EXCEPT /Main
            LINK ftc_frontend ftc_passes ftc_tasks ftc_cuda_driver)

# ftc links one of these into each trainer.
ftc_library(ftc_cpu_main SOURCES trainer/CpuMain.cpp LINK ftc_tasks ftc_cpu)
if(FTC_HAS_CUDA)
  ftc_library(ftc_cuda_main SOURCES trainer/CudaMain.cpp LINK ftc_tasks ftc_cuda_checks)
endif()

add_executable(ftc ftc/Main.cpp)
target_link_libraries(ftc PRIVATE ftc_driver)
target_link_options(ftc PRIVATE -Wl,--as-needed)

include(${PROJECT_SOURCE_DIR}/cmake/TrainerLink.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Extensions.cmake)
