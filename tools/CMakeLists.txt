add_executable(ftc-opt ftc-opt/ftc-opt.cpp ftc/Installation.cpp)
target_link_libraries(ftc-opt PRIVATE ftc_passes)

ftc_library(ftc_driver MLIR
  SOURCES
    ftc/Commands.cpp
    ftc/Compilation.cpp
    ftc/CpuTarget.cpp
    ftc/CudaTarget.cpp
    ftc/DumpFolder.cpp
    ftc/Init.cpp
    ftc/Installation.cpp
    ftc/Link.cpp
    ftc/PhaseFile.cpp
    ftc/Reproducer.cpp
    ftc/TrainerCache.cpp
    ftc/TrialChecks.cpp
    ftc/Verify.cpp
    ftc/bundle/Bundle.cpp
    ftc/bundle/Inputs.cpp
    ftc/bundle/Libraries.cpp
    ftc/planner/FitMemory.cpp
    ftc/planner/Footprint.cpp
    ftc/planner/MemorySearch.cpp
    ftc/planner/PassShape.cpp
    ftc/planner/PlanReport.cpp
    ftc/planner/Remedies.cpp
    ftc/planner/Roofline.cpp
    ftc/planner/StepWork.cpp
  LINK ftc_frontend ftc_passes ftc_runtime ftc_cuda_driver pthread)

add_executable(ftc ftc/Main.cpp)
target_link_libraries(ftc PRIVATE ftc_driver)
target_link_options(ftc PRIVATE -Wl,--as-needed)

include(${PROJECT_SOURCE_DIR}/cmake/TrainerLink.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Extensions.cmake)
