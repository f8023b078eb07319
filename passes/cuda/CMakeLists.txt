# The part that uses no MLIR.
ftc_library(ftc_cuda_text SOURCES Twins.cpp LINK ftc_support)
