ftc_library(ftc_frontend MLIR FOLDERS . LINK ftc_dialects ftc_hub ftc_settings)
