add_executable(ftc-rates EXCLUDE_FROM_ALL Rates.cpp)
target_compile_options(ftc-rates PRIVATE -O3 -march=native -ffp-contract=fast)
target_link_libraries(ftc-rates PRIVATE ftc_cpu)
