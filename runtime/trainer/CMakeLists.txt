ftc_library(ftc_trainer FOLDERS . EXCEPT ^selftest/cuda/
            LINK ftc_core ftc_settings ftc_hub ftc_pictures ftc_safetensors ftc_tables)
if(FTC_HAS_CUDA)
  ftc_library(ftc_cuda_checks FOLDERS selftest/cuda LINK ftc_trainer ftc_cuda)
endif()
