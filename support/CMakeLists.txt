ftc_library(ftc_support FOLDERS . EXCEPT "^(settings|syntax)/"
            LINK ${FTC_PCRE2} ${FTC_UTF8PROC} ${FTC_XXHASH} ${CMAKE_DL_LIBS} pthread)
ftc_library(ftc_settings FOLDERS settings syntax LINK ftc_support)

if(FTC_HAS_CUDA)
  set_source_files_properties(Nvrtc.cpp PROPERTIES COMPILE_OPTIONS -isystem${FTC_CUDA_INCLUDE})
endif()
# Every weight that is loaded or saved passes through its loops.
set_source_files_properties(DType.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
