add_executable(ftc-decode-images DecodeMain.cpp)
target_precompile_headers(ftc-decode-images REUSE_FROM ftc_standard_headers)
target_compile_options(ftc-decode-images PRIVATE -fPIC)
target_link_libraries(ftc-decode-images PRIVATE ftc_pictures)
