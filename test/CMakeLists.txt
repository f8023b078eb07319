# One binary holds every GoogleTest. lit and pytest need no targets: they find
# the tools in $FTC_BUILD/bin.

set(FTC_UNIT_TESTS "." CACHE STRING
    "The folders of test/ whose *Test.cpp files go into ftc-unit-tests")

set(sources)
foreach(folder ${FTC_UNIT_TESTS})
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*Test.cpp)
  list(APPEND sources ${found})
endforeach()

if(sources)
  add_executable(ftc-unit-tests ${sources})
  target_precompile_headers(ftc-unit-tests PRIVATE UnitTestHeaders.h)
  target_compile_options(ftc-unit-tests PRIVATE -O0)
  target_compile_definitions(
    ftc-unit-tests PRIVATE FTC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(ftc-unit-tests PRIVATE GTest::gtest_main)

  set(FTC_UNIT_TEST_LIBRARIES
      ftc_runtime ftc_data ftc_tokenizer ftc_settings ftc_support
      CACHE STRING "The libraries that ftc-unit-tests links")
  foreach(library ${FTC_UNIT_TEST_LIBRARIES})
    target_link_libraries(ftc-unit-tests
                          PRIVATE $<TARGET_NAME_IF_EXISTS:${library}>)
  endforeach()
endif()

# A folder whose tests need a program of their own defines it itself.
file(GLOB_RECURSE lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(REMOVE_ITEM lists ${CMAKE_CURRENT_LIST_FILE})
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
