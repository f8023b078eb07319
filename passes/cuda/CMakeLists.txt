ftc_library(ftc_cuda_twins SOURCES Twins.cpp)
