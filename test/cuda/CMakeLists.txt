add_subdirectory(simt)

add_executable(ftc-write-twin WriteTwinMain.cpp)
target_precompile_headers(ftc-write-twin REUSE_FROM ftc_standard_headers)
target_compile_options(ftc-write-twin PRIVATE -fPIC)
target_link_libraries(ftc-write-twin PRIVATE ftc_cuda_text)
add_subdirectory(doubles)
