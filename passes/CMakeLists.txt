ftc_tablegen(Passes.td Passes.h.inc -gen-pass-decls)

# The part that uses no MLIR.
ftc_library(ftc_cuda_text SOURCES emit/cuda/Fallbacks.cpp LINK ftc_core)
ftc_library(ftc_passes MLIR FOLDERS . EXCEPT emit/cuda/Fallbacks LINK ftc_dialects ftc_cuda_text)
