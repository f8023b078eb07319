add_library(ftc-disk-faults MODULE DiskFaults.cpp)
set_target_properties(
  ftc-disk-faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                             ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ftc-disk-faults PRIVATE ${CMAKE_DL_LIBS})
