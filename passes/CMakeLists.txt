ftc_tablegen(Passes.td Passes.h.inc -gen-pass-decls)

# The part that uses no MLIR.
ftc_library(ftc_cuda_text SOURCES emit/cuda/Twins.cpp LINK ftc_support)
ftc_library(ftc_passes MLIR FOLDERS . EXCEPT emit/cuda/Twins LINK ftc_dialects ftc_cuda_text)
