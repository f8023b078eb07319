add_executable(ftc-tokenize TokenizeMain.cpp)
target_precompile_headers(ftc-tokenize REUSE_FROM ftc_standard_headers)
target_compile_options(ftc-tokenize PRIVATE -fPIC)
target_link_libraries(ftc-tokenize PRIVATE ftc_tokenizer)
