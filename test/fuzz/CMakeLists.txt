option(FTC_FUZZ "Build ftc-fuzz with libFuzzer, ASan and UBSan" OFF)

if(NOT FTC_FUZZ)
  add_executable(ftc-fuzz Targets.cpp ReplayMain.cpp)
  target_precompile_headers(ftc-fuzz REUSE_FROM ftc_standard_headers)
  target_compile_options(ftc-fuzz PRIVATE -fPIC)
  target_link_libraries(ftc-fuzz PRIVATE ftc_tasks ftc_frontend)
  return()
endif()

# Only the parsers are compiled. The linker drops what else their files hold.
add_executable(ftc-fuzz)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(ftc-fuzz PRIVATE ${sanitizers} -gline-tables-only -ffunction-sections
                       -fdata-sections -include ${PROJECT_SOURCE_DIR}/cmake/StandardHeaders.h)
target_compile_definitions(ftc-fuzz PRIVATE _GLIBCXX_ASSERTIONS)
target_link_options(ftc-fuzz PRIVATE ${sanitizers} -Wl,--gc-sections)
target_link_libraries(ftc-fuzz PRIVATE ${FTC_PCRE2} ${FTC_UTF8PROC} ${FTC_XXHASH} ${FTC_ZLIB}
                      ${FTC_CRYPTO})
set_target_properties(ftc-fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# Compiles some files as one, since instrumenting the library headers is slow.
function(ftc_fuzz_group name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
  target_sources(ftc-fuzz PRIVATE ${sources})
endfunction()

ftc_fuzz_group(support support/*.cpp support/*/*.cpp formats/hub/*.cpp)
ftc_fuzz_group(template formats/jinja/*.cpp)
ftc_fuzz_group(data formats/tokenizer/*.cpp formats/tables/*.cpp)
ftc_fuzz_group(models frontends/huggingface/Config.cpp frontends/recipe/Parser.cpp
               runtime/trainer/checkpoint/Checkpoint.cpp formats/safetensors/Safetensors.cpp
               runtime/trainer/checkpoint/Weights.cpp runtime/core/plan/Plan.cpp)
ftc_fuzz_group(targets test/fuzz/Targets.cpp)
