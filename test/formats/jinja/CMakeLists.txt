add_executable(ftc-render RenderMain.cpp)
target_precompile_headers(ftc-render REUSE_FROM ftc_standard_headers)
target_compile_options(ftc-render PRIVATE -fPIC)
target_link_libraries(ftc-render PRIVATE ftc_jinja)
