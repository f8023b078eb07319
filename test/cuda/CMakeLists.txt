add_subdirectory(simt)

add_executable(ftc-write-fallback WriteFallbackMain.cpp)
target_precompile_headers(ftc-write-fallback REUSE_FROM ftc_standard_headers)
target_compile_options(ftc-write-fallback PRIVATE -fPIC)
target_link_libraries(ftc-write-fallback PRIVATE ftc_cuda_text)
add_subdirectory(doubles)
