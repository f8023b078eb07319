# One binary holds every GoogleTest. lit and pytest need no targets: they find
# the tools in $FTC_BUILD/bin.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *Test.cpp)
add_executable(ftc-unit-tests ${sources})
target_precompile_headers(ftc-unit-tests PRIVATE UnitTestHeaders.h)
target_compile_options(ftc-unit-tests PRIVATE -O0)
target_compile_definitions(
  ftc-unit-tests PRIVATE FTC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(ftc-unit-tests PRIVATE GTest::gtest_main ftc_tasks ftc_cpu)

add_subdirectory(fuzz)
add_subdirectory(passes/extension)
add_subdirectory(runtime/trainer/checkpoint)
add_subdirectory(formats/pictures)
add_subdirectory(formats/jinja)
add_subdirectory(formats/tokenizer)
if(FTC_HAS_CUDA)
  add_subdirectory(cuda)
  add_subdirectory(runtime/core/device)
endif()
